encoder: camembert/camembert-large  # CamemBERT large, CCNet 135 GB
pooling: cls
