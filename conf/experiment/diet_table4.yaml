# @package _global_
# The best frozen features against fine-tuned BERT.
defaults:
  - override /dataset: nlu_benchmark
  - override /paper_table: table1  # the authors' config is that of Table 1

features:
  stand_in: sentence-transformers/all-MiniLM-L6-v2  # unless features.convert is given

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/diet_table4
  sweeper:
    params:
      dataset.fold: range(1,11)
      row: frozen_convert,finetuned_bert
