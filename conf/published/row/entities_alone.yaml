# @package _global_
model:
  mask_loss: true
