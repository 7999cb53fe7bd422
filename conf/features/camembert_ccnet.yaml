encoder: camembert/camembert-base-ccnet  # CamemBERT base, CCNet 135 GB
pooling: cls
