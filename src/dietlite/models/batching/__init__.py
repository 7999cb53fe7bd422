"""How sentences are laid out in tensors: packed, or padded to fixed shapes."""
