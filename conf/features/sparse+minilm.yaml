defaults:
  - sparse
  - minilm
  - override /probe@_global_.probe: sentence_encoder
