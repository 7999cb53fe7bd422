# Writes csv/version_0/metrics.csv in the run's folder. A resumed run goes on in the next version.
csv:
  _target_: pytorch_lightning.loggers.CSVLogger
  name: csv
