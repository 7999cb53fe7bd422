encoder: FacebookAI/xlm-roberta-large  # XLM-R large
pooling: cls
