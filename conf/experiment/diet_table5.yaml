# @package _global_
# ATIS and SNIPS over five seeds, beside Joint BERT. ConveRT's rows need features.convert.
defaults:
  - override /paper_table: table5

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/diet_table5
  sweeper:
    params:
      seed: range(5)
      dataset: atis,snips
      features: sparse,sparse+glove${dietlite.if:${features.convert},',sparse+convert'}
