_target_: dietlite.data.corpora.atis
name: atis
tagging: bilou
private: false
