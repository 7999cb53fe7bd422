# @package _global_
model:
  mask_loss: ${dietlite.if:${features.encoder},false,true}  # ConveRT's rows have none
