labels: relax  # the paper's 76 labels, such as nombre-chambre, have no specifiers
