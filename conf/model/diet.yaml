# The tuned recipe. docs/configuration.md explains each setting.
intent_loss: true
entity_loss: true
mask_loss: false

sparse_width: 128
sparse_matches_dense: false
sparse_dropout: 0.7
word_dropout: 0.15
embedding_dropout: 0.0
normalize_inputs: true

layers: 2
width: 128
heads: 4
feed_forward: 256
max_offset: 5
dropout: 0.15
mix_neighbours: true
absolute_positions: false
final_gelu: false

label_width: 128
negatives: null
two_sided_loss: false
label_smoothing: 0.1
pool_tokens: true
shallow_width: 64
probe_share: 0.0

crf: dietlite
constrained_loss: true

training:
  epochs: 18
  min_steps: 400
  max_steps: null
  patience: null
  batch_size: 128
  last_batch_size: null
  min_batches: 75
  balanced_batches: false
  learning_rate: 0.004
  sparse_learning_rate: 0.3
  encoder_learning_rate: null
  tune_subwords: false
  warmup: 0.06
  cosine_decay: true
  weight_decay: 0.1
  l2: 0.0
  restyled: 0.0
  gibberish: 0.0
  temperature: 1.0
  probe_below: null
