encoder: google-bert/bert-base-uncased
pooling: cls
