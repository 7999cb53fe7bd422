# @package _global_
# Each kind of feature, without the mask loss and with it. ConveRT's rows need features.convert.
defaults:
  - override /dataset: nlu_benchmark
  - override /paper_table: table3

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/diet_table3
  sweeper:
    params:
      dataset.fold: range(1,11)
      features: sparse,glove,sparse+glove,bert,sparse+bert${dietlite.if:${features.convert},',convert,sparse+convert'}
      model.mask_loss: false,true
