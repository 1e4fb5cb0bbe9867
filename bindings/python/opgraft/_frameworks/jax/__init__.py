"""The adapter for JAX, over one primitive that serves every op."""
