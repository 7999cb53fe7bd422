# A later entry overrules an earlier one, and the command line overrules all. No file's name decides anything.
defaults:
  - hydra/app/dietlite
  - _self_
  # Presets, which the files below choose with `override`. A model file leaves out the settings that a preset is to set.
  - assistant: none  # a data set of real messages chooses `messages`, and a paper's model chooses `none` again
  - probe: none  # sparse+minilm and sparse+mpnet choose `sentence_encoder`
  - freezing: null  # diet_finetune chooses `lower_half`
  - dataset: demo
  - features: sparse
  - model: diet
  - callbacks: null  # docs/research.md explains these two
  - logger: null
  # Labels without files. An experiment and a row set them, and model=diet_paper finds its authors' configs by them.
  - optional paper_table: none
  - optional paper_row: none
  - row: null  # one row of a table; experiments sweep over these
  - experiment: null

seed: 0
init_from: null  # a saved model to go on from
overwrite: false  # replace the run in hydra.run.dir, once the new model is whole
optimized_metric: null  # what a job returns to a sweeper; null is valid/mean_f1

dataset:
  fraction: null  # train on this share of each intent's examples
  shots: null  # or on this many of each, drawn by the seed
  names: false  # learn from the intents' names, and from their descriptions; docs/first-day.md explains these three
  descriptions: false
  unlabelled: null  # a file of messages without labels to learn from
  private: true  # keep names, long numbers and the order of words out of the saved model

features:  # each file in features/ switches some of these on; docs/features.md explains them
  sparse: false
  max_ngram: 5
  vectors: null
  encoder: null
  revision: null
  pooling: null
  prompt: null
  modules: true
  layers: last
  frozen_layers: null
  bundle: null
  cache_gigabytes: 4
  convert: null
  stand_in: null
  shapes: false
  patterns: true
  cut_words: true
  spelling: false
  expect: false

model:  # what a data set or the preset `assistant` may set; the files in model/ have the rest
  multi_intent: false
  training:
    min_steps: 400
    max_steps: null
    patience: null
    restyled: 0.0
    gibberish: 0.0
    off_topic: true
    variants: 0.0
    help_rare_intents: false
    temperature: 1.0

inference:  # docs/real-messages.md and docs/values.md explain these
  threshold: null
  extract: null
  calibrate: true
  ridge: false
  lists: false
  whole_words: false
  entity_temperature: 1.0
  builtin: null  # docs/values.md explains this and the next three
  types: null
  locale: null
  timezone: null

search:  # population-based training; docs/french.md explains it
  population: null  # how many models; null trains one, with the settings as given
  interval: 1  # epochs between two selections
  epochs: [5, 100]
  batch_size: [8, 32]
  learning_rate: [0.001, 0.008]

costs:
  energy: false  # also meter time, energy and CO2
  runs: 5
  country: FRA

trainer:  # +trainer.NAME= gives Lightning's Trainer any other argument
  accelerator: auto  # auto, cpu, or gpu, which is the same as cuda
  max_epochs: null  # null leaves it to model.training
  devices: 1  # processes that share each batch; docs/scaling.md explains these two
  graph: false  # on CUDA, replay the step as a graph
