# @package _global_
# The pipeline without the network: ridge regression for intents, and a CRF for entities. docs/linear.md explains it.
defaults:
  - override /probe: null  # it has no such settings

model:
  kind: linear
  intent_loss: true
  entity_loss: true

  training:
    epochs: 8  # of the CRF; 20 gain nothing
    temperature: 1.0
    # The preset `assistant` sets these for a network.
    min_steps: null
    max_steps: null
    patience: null

features:
  shapes: true

inference:
  ridge: true
  entity_temperature: 1.0

dataset:
  tagging: auto
