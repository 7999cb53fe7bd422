# @package _global_
# Time, energy and CO2 of the thirteen encoders, for an epoch and for inference.
defaults:
  - override /model: token_classifier
  - override /paper_table: french

model:
  intent_loss: false  # the paper has no intents

costs:
  energy: true

trainer:
  max_epochs: ${costs.runs}  # each is one run of the mean

hydra:
  mode: MULTIRUN
  run:
    dir: outputs/french_table3
  sweeper:
    params:
      dataset: media,atis_fr
      features: >-
        flaubert, camembert_large, camembert_ccnet, camembert_oscar, camembert_oscar_4gb, camembert_ccnet_4gb,
        camembert_wiki_4gb, fralbert, xlmr_base, xlmr_large, mbert, distil_mbert, small_mbert
