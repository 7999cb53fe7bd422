# For a few examples of many intents. docs/first-day.md explains it.
defaults:
  - sparse+minilm
  - _self_

contrastive_steps: 60
