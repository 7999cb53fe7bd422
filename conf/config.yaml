defaults:
  - _self_
  - dataset: demo
  - features: sparse
  - model: diet
  - optional published: ${model}_${dataset}  # where a paper treats one corpus differently
  - optional assistant: ${model}_${dataset}  # what helps on an assistant's own data, and is not in the papers
  - optional tuned: ${model}_${features}  # what helps beside those features
  - callbacks: null  # docs/research.md explains these two
  - logger: null
  - row: null  # one row of a table; experiments sweep over these
  - experiment: null
  - optional published/table: ${model}_${experiment}  # the authors' own configs for a table, and for one of its rows
  - optional published/row: ${model}_${row}
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0
init_from: null  # a saved model to go on from
optimized_metric: null  # what a job returns to a sweeper; null is valid/mean_f1

dataset:
  fraction: null  # train on this share of each intent's examples

features:  # each file in features/ switches some of these on; docs/features.md explains them
  sparse: false
  max_ngram: 5
  vectors: null
  encoder: null
  revision: null
  pooling: null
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

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: ${hydra.run.dir}
    subdir: ${dietlite.folder_name:${hydra.overrides.task}}
  callbacks:
    planner:
      _target_: dietlite.training.hydra_app.sweep.Planner
  output_subdir: null  # dietlite writes .hydra/ itself, once it knows that the folder is this job's
  help:
    app_name: dietlite train
    header: "Usage: dietlite train [-m] [KEY=VALUE ...]    Trains a model, tests it, and saves it under outputs/."
