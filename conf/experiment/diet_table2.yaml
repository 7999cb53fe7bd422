# @package _global_
# Each task alone, and both together.
defaults:
  - override /dataset: nlu_benchmark
  - override /features: sparse+convert
  - override /paper_table: table1  # the authors' config is that of Table 1

features:
  stand_in: sentence-transformers/all-MiniLM-L6-v2  # unless features.convert is given

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/diet_table2
  sweeper:
    params:
      dataset.fold: range(1,11)
      row: both_tasks,intents_alone,entities_alone
