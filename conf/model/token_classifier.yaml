# @package _global_
# The French benchmark's model. docs/french.md says which values are the paper's.
defaults:
  - override /assistant: none
  - override /probe: null  # it has no such settings

model:
  kind: token_classifier
  intent_loss: true
  entity_loss: true
  width: 768
  dropout: 0.1
  extra_heads: null

  training:
    epochs: 10
    patience: 2
    batch_size: 32
    last_batch_size: null
    min_batches: 1
    balanced_batches: false
    learning_rate: 0.00005
    sparse_learning_rate: null
    encoder_learning_rate: ${.learning_rate}
    tune_subwords: false
    optimizer: null
    scheduler: null
    scheduler_interval: epoch
    warmup: 0.06
    cosine_decay: true
    weight_decay: 0.0
    l2: 0.0
    l2_everywhere: false

features:
  sparse: false

dataset:
  tagging: bio

search:
  learning_rate: [0.00001, 0.00005]
