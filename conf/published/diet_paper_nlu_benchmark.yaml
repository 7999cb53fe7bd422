# @package _global_
dataset:
  tagging: bilou  # most of the authors' configs misspell False there, and that switches BILOU on
