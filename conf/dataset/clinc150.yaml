_target_: dietlite.data.corpora.clinc150
name: clinc150
tagging: bilou
private: false
