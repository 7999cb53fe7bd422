"""The networks, as plain `nn.Module`s. Only `kinds` and `constants` can be imported without torch."""
