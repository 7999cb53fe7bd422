# @package _global_
# F1 and concept error rate of the thirteen encoders, each with a search of its own.
defaults:
  - override /model: token_classifier
  - override /paper_table: french

model:
  intent_loss: false  # the paper has no intents

search:
  population: 8  # null takes the fixed settings of the model

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/french_table2
  sweeper:
    params:
      dataset: media,atis_fr
      features: >-
        flaubert, camembert_large, camembert_ccnet, camembert_oscar, camembert_oscar_4gb, camembert_ccnet_4gb,
        camembert_wiki_4gb, fralbert, xlmr_base, xlmr_large, mbert, distil_mbert, small_mbert
