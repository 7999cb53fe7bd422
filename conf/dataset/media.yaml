defaults:
  - _self_
  - optional /published/media@_here_: ${paper_table}  # the French benchmark's tables choose their own labels

_target_: dietlite.data.french.media
name: media ${.labels}
labels: full  # or relax, which has no specifiers
skip_bad_rows: false
tagging: bilou
private: false
