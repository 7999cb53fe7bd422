# DIET as its authors ran it. docs/papers.md says where each value comes from.
defaults:
  - _self_
  - optional /published/table: ${paper_table}  # the authors' own configs for a table, and for one of its rows
  - optional /published/row: ${paper_row}
  - override /assistant@_global_.assistant: none

intent_loss: true
entity_loss: true
mask_loss: true

sparse_width: 512
sparse_matches_dense: true
sparse_relu: true
sparse_dropout: 0.2
word_dropout: 0.0
embedding_dropout: 0.0
normalize_inputs: false

layers: 2
width: 256
heads: 4
feed_forward: 1024
max_offset: 5
dropout: 0.2
mix_neighbours: false
absolute_positions: true
final_gelu: true

label_width: 20
# The paper has one intent a text. With several, each is scored on its own, so nothing is drawn.
negatives: ${dietlite.if:${.multi_intent},null,20}
two_sided_loss: ${dietlite.if:${.multi_intent},false,true}
label_smoothing: 0.0
pool_tokens: false
shallow_width: 0
probe_share: 0.0

transformer: null
extra_heads: null

crf: dietlite
constrained_loss: false

training:
  epochs: 200
  min_steps: 0
  batch_size: 64
  last_batch_size: 128
  min_batches: 1
  balanced_batches: true
  learning_rate: 0.001
  sparse_learning_rate: null
  encoder_learning_rate: null
  tune_subwords: false
  optimizer: null
  scheduler: null
  scheduler_interval: epoch
  warmup: 0.0
  cosine_decay: false
  weight_decay: 0.0
  # The authors give 0.002, of which TensorFlow 1 takes half.
  l2: 0.001
  l2_everywhere: true
  probe_below: null
