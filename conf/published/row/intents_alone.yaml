# @package _global_
# ConveRT alone, without transformer layers. The authors' config leaves the epochs and batches at Rasa's defaults.
features:
  sparse: false
model:
  layers: 0
  training:
    epochs: 300
    last_batch_size: 256
