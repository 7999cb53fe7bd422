defaults:
  - override /assistant@_global_.assistant: messages

_target_: dietlite.data.corpora.restaurants8k
name: restaurants8k
examples: 8198  # or 512, or 64
tagging: bilou
hold_out: auto
