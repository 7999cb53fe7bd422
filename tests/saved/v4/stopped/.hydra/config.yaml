seed: 0
init_from: null
optimized_metric: null
dataset:
  fraction: null
  _target_: dietlite.data.corpora.files
  name: files
  train: examples.yml
  valid: null
  test: examples.yml
  tagging: bilou
  hold_out: auto
  skip_bad_rows: false
  encoding: null
features:
  sparse: true
  max_ngram: 2
  vectors: null
  encoder: null
  revision: null
  pooling: mean
  layers: last
  frozen_layers: null
  bundle: null
  cache_gigabytes: 4
  convert: null
  stand_in: null
  shapes: true
  patterns: true
  cut_words: true
inference:
  threshold: null
  extract: true
  calibrate: true
search:
  population: null
  interval: 1
  epochs:
  - 5
  - 100
  batch_size:
  - 8
  - 32
  learning_rate:
  - 0.001
  - 0.008
costs:
  energy: false
  runs: 5
  country: FRA
trainer:
  accelerator: cpu
  max_epochs: 2
  devices: 1
  graph: false
model:
  intent_loss: true
  entity_loss: true
  mask_loss: false
  sparse_width: 4
  sparse_matches_dense: false
  sparse_dropout: 0.7
  word_dropout: 0.15
  embedding_dropout: 0.0
  normalize_inputs: true
  layers: 1
  width: 4
  heads: 2
  feed_forward: 4
  max_offset: 5
  dropout: 0.15
  mix_neighbours: true
  absolute_positions: false
  final_gelu: false
  label_width: 4
  negatives: null
  two_sided_loss: false
  label_smoothing: 0.1
  pool_tokens: true
  shallow_width: 4
  probe_share: 0.0
  transformer: null
  extra_heads: null
  crf: dietlite
  constrained_loss: true
  training:
    epochs: 18
    min_steps: 300
    max_steps: 4000
    patience: 3
    batch_size: 128
    last_batch_size: null
    min_batches: 75
    balanced_batches: false
    learning_rate: 0.03
    sparse_learning_rate: 0.3
    encoder_learning_rate: null
    tune_subwords: false
    optimizer: null
    scheduler: null
    scheduler_interval: epoch
    warmup: 0.06
    cosine_decay: true
    weight_decay: 0.1
    l2: 0.0
    restyled: 0.25
    gibberish: 0.12
    temperature: 0.75
    probe_below: null
