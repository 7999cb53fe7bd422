# @package _global_
features:
  shapes: true

model:
  training:
    min_steps: 300
    max_steps: 4000
    patience: 3
    restyled: 0.25
    gibberish: 0.12
    temperature: 0.75
