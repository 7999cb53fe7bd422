encoder: sentence-transformers/all-mpnet-base-v2
layers: all
