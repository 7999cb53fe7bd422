"""The fixed numbers that a torch network and its ONNX graph share. Saved models depend on them."""

DENSE_SCALE = 0.3  # the spread of normalized pretrained vectors; at 1 they would drown the sparse features
DENSE_NORM_EPSILON = 1e-5
LAYER_NORM_EPSILON = 1e-6
SINUSOID_BASE = 10_000

BAG_POWER = 0.5  # a sentence's bag of features is their sum, divided by its length to this power
NEIGHBOURS = (-1, 1)  # the offsets that `mix_neighbours` reads

SHALLOW_SHARE = 1 / 3  # the weight of the shallow network's logits
SHALLOW_WINDOW = (-2, -1, 0, 1, 2)  # the offsets from which the shallow network tags a token
