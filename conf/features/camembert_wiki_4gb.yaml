encoder: camembert/camembert-base-wikipedia-4gb  # CamemBERT base, Wikipedia 4 GB
pooling: cls
