# @package _global_
defaults:
  - diet_files
