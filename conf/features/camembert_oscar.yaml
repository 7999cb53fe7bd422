encoder: almanach/camembert-base  # CamemBERT base, OSCAR 138 GB
pooling: cls
