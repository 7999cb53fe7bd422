defaults:
  - sparse
  - convert
