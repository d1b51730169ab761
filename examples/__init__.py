"""Environments of your own, to copy."""
