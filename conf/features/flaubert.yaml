encoder: flaubert/flaubert_base_cased  # FlauBERT base
pooling: cls
