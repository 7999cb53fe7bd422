encoder: distilbert/distilbert-base-multilingual-cased  # distil-mBERT base
pooling: cls
