_target_: dietlite.data.corpora.files
name: files
train: ???
valid: null
test: null
tagging: bilou
hold_out: 0  # training examples to validate on, if there is no valid file
