_target_: dietlite.data.french.atis_fr
name: atis_fr
skip_bad_rows: true  # some published rows have more tags than words; each is listed
tagging: bilou
private: false
