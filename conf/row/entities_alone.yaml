# @package _global_
defaults:
  - override /paper_row: entities_alone

model:
  intent_loss: false
