# @package _global_
model:
  multi_intent: true
