# @package _global_
# The paper's best setting, beside HERMIT.
defaults:
  - override /dataset: nlu_benchmark
  - override /features: sparse+convert
  - override /paper_table: table1

features:
  stand_in: sentence-transformers/all-MiniLM-L6-v2  # unless features.convert is given

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/diet_table1
  sweeper:
    params:
      dataset.fold: range(1,11)
