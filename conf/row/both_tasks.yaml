# @package _global_
model:
  intent_loss: true
  entity_loss: true
