"""Variants of the method and of an environment: a baseline, the oracles, reward shaping, and R2R with its scoring."""
