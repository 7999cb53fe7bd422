# @package _global_
model:
  probe_share: 0.5
  training:
    probe_below: 50
