encoder: convert  # the vectors that features.convert names
