defaults:
  - sparse
  - glove
