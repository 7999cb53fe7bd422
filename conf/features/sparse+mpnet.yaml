defaults:
  - sparse
  - mpnet
