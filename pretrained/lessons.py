"""A chat and its reply as a step for train_bc.py, and the small grammar in which lessons are written."""

import random
import re
from typing import Any

from core.models.chats import Chat
from core.runs.records import Step

__all__ = ["chosen", "lesson"]


def lesson(tokenizer: Any, chat: Chat, reply: str) -> Step:
    prompt = tokenizer.apply_chat_template(chat, tokenize=False, add_generation_prompt=True)
    action = reply + tokenizer.eos_token
    return {"goal": prompt, "views": [{"scene": ""}], "candidates": [action], "action": action}


def chosen(text: str, rng: random.Random) -> str:
    """One reading of "(this|that (one|)|)"."""
    while "(" in text:
        text = re.sub(r"\(([^()]*)\)", lambda match: rng.choice(match[1].split("|")), text)
    return re.sub(r" (?=[,.:?'])", "", " ".join(text.split()))
