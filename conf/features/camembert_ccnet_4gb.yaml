encoder: camembert/camembert-base-ccnet-4gb  # CamemBERT base, CCNet 4 GB
pooling: cls
