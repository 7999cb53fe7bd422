defaults:
  - override /assistant@_global_.assistant: messages

_target_: dietlite.data.corpora.demo
name: demo
tagging: bilou
hold_out: 20
