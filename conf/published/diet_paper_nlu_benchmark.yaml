# @package _global_
dataset:
  tagging: bio
