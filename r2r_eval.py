"""Another name for variants/r2r_scored.py."""

from variants.r2r_scored import Scored

__all__ = ["Scored"]
