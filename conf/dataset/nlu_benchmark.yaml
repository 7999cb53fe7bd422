_target_: dietlite.data.corpora.nlu_benchmark
name: nlu_benchmark fold ${.fold}
fold: 1
tagging: bilou
hold_out: 250  # as many as the paper
