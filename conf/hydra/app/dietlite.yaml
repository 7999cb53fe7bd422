# @package _global_
# Hydra's own settings. They also hold where a run's recorded config takes the place of config.yaml.
defaults:
  - override /hydra/hydra_logging: none
  - override /hydra/job_logging: none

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
    header: "Usage: dietlite train [-m] [--force] [KEY=VALUE ...]    Trains a model, tests it, and saves it under outputs/."
    footer: docs/settings.md explains each setting, and --hydra-help lists Hydra's own flags.
