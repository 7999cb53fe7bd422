# On validation rows of NLU-Benchmark, it scores above MiniLM and e5-small-v2.
encoder: sentence-transformers/all-mpnet-base-v2
# There, the mean of all layers gains 0.8 on exact spans over the last one, in a single run.
layers: all
pooling: mean
