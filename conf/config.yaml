defaults:
  - _self_
  - dataset: demo
  - features: sparse
  - model: diet
  - optional published: ${model}_${dataset}  # where a paper treats one corpus differently
  - override hydra/hydra_logging: none
  - override hydra/job_logging: none

seed: 0

trainer:
  accelerator: auto  # auto, cpu or cuda
  max_epochs: null  # null leaves it to model.training

hydra:
  run:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  sweep:
    dir: outputs/${now:%Y-%m-%d_%H-%M-%S_%f}
  output_subdir: null  # dietlite writes .hydra/ itself, once it knows that the folder is this job's
  help:
    app_name: dietlite train
    header: "Usage: dietlite train [-m] [KEY=VALUE ...]    Trains a model, tests it, and saves it under outputs/."
