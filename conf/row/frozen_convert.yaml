# @package _global_
defaults:
  - override /features: sparse+convert
