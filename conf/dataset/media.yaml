_target_: dietlite.data.french.media
name: media ${.labels}
labels: full  # or relax, which has no specifiers
skip_bad_rows: false
tagging: bilou
private: false
