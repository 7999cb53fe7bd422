"""Reading examples: one reader a format, the corpora, downloads and splits."""
