encoder: camembert/camembert-base-oscar-4gb  # CamemBERT base, OSCAR 4 GB
pooling: cls
