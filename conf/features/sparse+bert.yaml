defaults:
  - sparse
  - bert
