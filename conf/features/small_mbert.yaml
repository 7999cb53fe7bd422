encoder: Geotrend/bert-base-fr-cased  # small-mBERT base, French
pooling: cls
