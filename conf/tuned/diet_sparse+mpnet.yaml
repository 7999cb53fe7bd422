# @package _global_
defaults:
  - diet_sparse+minilm
