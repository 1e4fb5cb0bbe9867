"""Fast, differentiable tensor operators from a few lines of text."""
