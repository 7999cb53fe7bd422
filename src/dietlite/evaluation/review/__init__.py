"""The weekly work on a live assistant: explaining an answer, choosing what to label, and comparing two models."""
