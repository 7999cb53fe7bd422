encoder: FacebookAI/xlm-roberta-base  # XLM-R base
pooling: cls
