# @package _global_
dataset:
  _target_: dietlite.data.corpora.nlupp
  name: nlupp ${.domain}
  domain: banking  # or hotels
  fold: 1  # from 1 to 10; each is two of the twenty files
  train_on: rest  # `rest` tests on the fold, and `fold` trains on it and tests on the rest
  tagging: bilou
  private: false
  names: true

inference:
  ridge: ${model.multi_intent}

model:
  multi_intent: ${.intent_loss}  # true, unless the intents are left out
  training:
    min_steps: 1000  # several intents a text are learnt more slowly
