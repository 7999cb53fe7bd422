sparse: true
