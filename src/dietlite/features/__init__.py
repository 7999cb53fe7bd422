"""Text to arrays: sparse features and word vectors."""
