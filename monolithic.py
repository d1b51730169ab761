"""Another name for variants/monolithic.py."""

from variants.monolithic import scores_and_state, seeing_once

__all__ = ["scores_and_state", "seeing_once"]
