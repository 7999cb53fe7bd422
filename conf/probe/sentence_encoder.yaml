# @package _global_
model:
  # On validation data, the probe gains 2.1 intent points with 10 examples an intent, and 0.9 with 23.
  probe_share: 0.5
  training:
    # With 124 examples an intent, and mpnet, it costs 0.6.
    probe_below: 50
