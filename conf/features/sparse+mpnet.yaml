defaults:
  - sparse
  - mpnet
  - override /probe@_global_.probe: sentence_encoder
