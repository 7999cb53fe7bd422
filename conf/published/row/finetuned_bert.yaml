# @package _global_
model:
  training:
    encoder_learning_rate: 0.00005  # the paper does not give it, and this row's config is not published
