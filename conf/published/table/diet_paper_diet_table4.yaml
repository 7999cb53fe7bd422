# @package _global_
defaults:
  - diet_paper_diet_table1
