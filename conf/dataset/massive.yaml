_target_: dietlite.data.french.massive
name: massive ${.locale}${dietlite.if:${.test_locale},' to ${.test_locale}'}
locale: fr-FR  # or a list
test_locale: null  # to test on another locale than that of training
tagging: bilou
private: false
