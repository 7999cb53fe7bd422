# @package _global_
model:
  intent_loss: false
