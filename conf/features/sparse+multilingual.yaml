defaults:
  - sparse
  - multilingual
