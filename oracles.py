"""Another name for variants/oracles.py."""

from variants.oracles import ASKED, answered, is_shown, questions, read_questions, squashed, subject, truth

__all__ = ["ASKED", "answered", "is_shown", "questions", "read_questions", "squashed", "subject", "truth"]
