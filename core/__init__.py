"""Plumbing that the stages share."""
