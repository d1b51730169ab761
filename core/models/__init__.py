"""Pretrained models: finding and loading them, generating, serving, and the cache. Nothing here knows of runs."""
