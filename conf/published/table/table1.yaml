# @package _global_
dataset:
  hold_out: 0
  tagging: bare
model:
  mask_loss: false
