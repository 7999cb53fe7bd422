"""The heads, which turn the network's vectors into losses and scores. `base.Head` says how to write one."""
