"""The adapter for PyTorch.

A call takes one of two routes. `registered` is an operator of PyTorch's dispatcher, which all of
PyTorch's transformations can see and trace. `eager` goes round the dispatcher, at a fraction of the
host's time, when none of them is at work.
"""
