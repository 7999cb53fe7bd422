"""Text to arrays: sparse features, word vectors and encoders."""
