_target_: dietlite.data.corpora.snips
name: snips
tagging: bilou
private: false
