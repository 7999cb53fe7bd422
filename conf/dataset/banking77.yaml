_target_: dietlite.data.corpora.banking77
name: banking77
# With shots=10, it trains on the ten examples of each intent that the papers use.
tagging: bilou
hold_out: 0
private: false
