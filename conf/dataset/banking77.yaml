_target_: dietlite.data.corpora.banking77
name: banking77
shots: null  # 10 trains on ten examples of each intent
tagging: bilou
hold_out: 0
