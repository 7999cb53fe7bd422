# @package _global_
dataset:
  hold_out: 0  # the authors train on all of a fold's training file
