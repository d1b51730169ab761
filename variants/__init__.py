"""Variants of the policy, of perception and of an environment: a baseline, the oracles, and R2R with its scoring."""
