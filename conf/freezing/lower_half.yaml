# @package _global_
features:
  frozen_layers: half
