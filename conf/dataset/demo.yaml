_target_: dietlite.data.corpora.demo
name: demo
tagging: bilou
hold_out: 20
