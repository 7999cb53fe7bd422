# @package _global_
# The French benchmark's model. docs/french.md says which values are the paper's.
model:
  kind: token_classifier
  intent_loss: true
  entity_loss: true
  multi_intent: false
  width: 768
  dropout: 0.1
  extra_heads: null

  training:
    epochs: 10
    min_steps: 400
    max_steps: null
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
    restyled: 0.0
    gibberish: 0.0
    off_topic: true
    variants: 0.0
    help_rare_intents: false
    temperature: 1.0

features:
  sparse: false

dataset:
  tagging: bio

search:
  learning_rate: [0.00001, 0.00005]
