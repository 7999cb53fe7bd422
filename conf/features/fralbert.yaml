encoder: qwant/fralbert-base  # FrALBERT base
pooling: cls
