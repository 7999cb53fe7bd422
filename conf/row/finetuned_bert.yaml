# @package _global_
defaults:
  - override /features: bert
  - override /model: diet_finetune
  - override /paper_row: finetuned_bert
