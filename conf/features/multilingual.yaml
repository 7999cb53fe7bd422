encoder: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
pooling: mean
