# @package _global_
# What helps with the messages that people really type. docs/real-messages.md explains each.
# Each setting here has its plain value in config.yaml, and none in model/diet.yaml, which would overrule this one.
dataset:
  names: true
  descriptions: true

features:
  shapes: true
  spelling: true
  expect: true

inference:
  ridge: true
  lists: true
  whole_words: true
  entity_temperature: 1.4  # with 64 examples, the network's 0.9 is right less than nine times in ten

model:
  training:
    min_steps: 200
    max_steps: 4000
    patience: 3
    restyled: 0.2
    variants: 0.3
    help_rare_intents: true
    gibberish: 0.04
    off_topic: false  # the ridge regression catches that, and made-up off-topic text would take names and long stories
    temperature: 0.95
