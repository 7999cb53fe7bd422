encoder: google-bert/bert-base-multilingual-cased  # mBERT base
pooling: cls
