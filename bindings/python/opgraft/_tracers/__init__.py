"""Calls that are recorded in a graph rather than run, by PyTorch's two tracers of Python."""
