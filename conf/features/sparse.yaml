sparse: true
max_ngram: 5
