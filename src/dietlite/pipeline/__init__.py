"""A model is an ordered list of components over one `Doc`. Each component has a file; `pipeline.py` has their order."""
