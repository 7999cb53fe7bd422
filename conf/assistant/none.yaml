# @package _global_
# Adds nothing, as in the papers. config.yaml has the values.
