defaults:
  - override /assistant@_global_.assistant: messages

_target_: dietlite.data.corpora.files
name: files
train: ???
valid: null
test: null
tagging: bilou
hold_out: auto  # training examples to validate on, if there is no valid file; auto takes what can be spared
skip_bad_rows: false
encoding: null  # of files that are not Unicode
columns: null  # such as text=body,intent=topic, where the files have other names or no header
