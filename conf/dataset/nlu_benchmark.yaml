_target_: dietlite.data.corpora.nlu_benchmark
name: nlu_benchmark fold ${.fold}
fold: 1
tagging: bilou  # on validation rows, BIO takes 13% less time and costs 0.7 on exact spans
hold_out: 250  # as many as the paper
private: false
