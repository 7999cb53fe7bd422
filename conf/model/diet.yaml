# The tuned recipe. docs/settings.md explains each setting.
# Gains and costs are points of F1 on validation data, mostly in single runs. Seeds differ by 0.3 to 0.4.
# The settings that depend on the data or the features are in config.yaml, assistant/ and probe/.
intent_loss: true
entity_loss: true
# The mask loss costs 1.6 points.
mask_loss: false

sparse_width: 128
sparse_matches_dense: false
sparse_relu: false
sparse_dropout: 0.65
word_dropout: 0.15
embedding_dropout: 0.0
normalize_inputs: true

# One layer, with 14 epochs, costs 0.65 on intents and 0.8 on entities. A third gains nothing.
layers: 2
# 96 takes 25% less time, and costs 0.5 on entities.
width: 128
heads: 4
feed_forward: 256
max_offset: 5
dropout: 0.1
# Gains 0.7 on exact spans.
mix_neighbours: true
absolute_positions: false
final_gelu: false

label_width: 128
negatives: null
two_sided_loss: false
label_smoothing: 0.1
pool_tokens: true
# The shallow network gains 0.5 to 1 on intents, and 1 on exact spans.
shallow_width: 64

transformer: null
extra_heads: null

crf: dietlite
constrained_loss: true

training:
  # More epochs gain little, and want more dropout and a lower rate: with 18, take 0.7, 0.15 and 0.004.
  epochs: 11
  # Scores as 64 does, in 12% less time.
  batch_size: 128
  # Batches that grow score the same, with more time and memory.
  last_batch_size: null
  min_batches: 75
  balanced_batches: false
  learning_rate: 0.006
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
  l2_everywhere: false
