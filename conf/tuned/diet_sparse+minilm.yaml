# @package _global_
model:
  probe_share: 0.5
