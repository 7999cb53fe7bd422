vectors:
  _target_: dietlite.features.glove.glove
