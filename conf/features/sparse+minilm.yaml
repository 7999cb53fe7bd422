defaults:
  - sparse
  - minilm
