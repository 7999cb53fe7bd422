# @package _global_
model:
  entity_loss: false
