# The encoder trains inside DIET, at a rate of its own, as in the paper's Table 4.
# The values are usual ones, and are not tuned.
defaults:
  - diet
  - _self_

probe_share: 0.0  # the probe is for a frozen encoder
sparse_dropout: 0.7
dropout: 0.15

training:
  probe_below: null
  epochs: 6
  batch_size: 64
  learning_rate: 0.002
  encoder_learning_rate: 0.00005
  warmup: 0.1
