# The encoder trains inside DIET, at a rate of its own, as in the paper's Table 4.
# The rates, the epochs and the frozen layers were chosen on ATIS's validation rows, with MiniLM.
defaults:
  - diet
  - _self_
  - override /freezing@_global_.freezing: lower_half

sparse_dropout: 0.7
dropout: 0.15
probe_share: 0.0  # the probe is for a frozen encoder

training:
  probe_below: null
  epochs: 10
  batch_size: 64
  learning_rate: 0.004
  encoder_learning_rate: 0.00015
  warmup: 0.1
