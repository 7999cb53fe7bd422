# @package _global_
defaults:
  - override /paper_row: intents_alone

model:
  entity_loss: false
