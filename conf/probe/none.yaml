# @package _global_
model:
  probe_share: 0.0
  training:
    probe_below: null
