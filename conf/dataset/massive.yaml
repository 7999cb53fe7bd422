_target_: dietlite.data.french.massive
name: massive ${.locale}
locale: fr-FR
tagging: bilou
private: false
