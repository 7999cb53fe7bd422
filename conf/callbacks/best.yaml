# @package _global_
# Validates after each epoch, and saves the model of the best one in place of the last.
callbacks:
  best:
    _target_: dietlite.lightning.BestWeights
    monitor: valid/mean_f1
    mode: max
    filename: best
    save_weights_only: true
    enable_version_counter: false

trainer:
  check_val_every_n_epoch: 1
