"""The text that goes to a frozen model, and the text that comes back."""

import re
from collections.abc import Callable, Iterable
from typing import Any

Chat = list[dict[str, Any]]  # {"role", "content"} messages; a VLM's one message also has an "image"
Until = Callable[[str], bool]  # whether a reply may stop here. A model that can't be stopped writes on

# dqa.py can be copied alone, so it has this pattern too. A test holds the two together.
THOUGHTS = re.compile(
    r"\A.*(?:</(?:seed:)?(?:think|thinking|thought|reasoning)>|\[/THINK\]|◁/think▷|<\|end_of_thought\|>"
    r"|<\|END_THINKING\|>|<channel\|>|<\|channel\|>final<\|message\|>|assistantfinal)\s*"
    r"|(?:<(?:seed:)?(?:think|thinking|thought|reasoning)>|\[THINK\]|◁think▷|<\|begin_of_thought\|>"
    r"|<\|START_THINKING\|>|<\|channel>|<\|channel\|>|<\|return\|>|<\|end\|>).*",
    re.DOTALL,
)


class Cut(str):
    """A reply that ran into its token limit."""

    cut = True


def without_system(chat: Chat) -> Chat:
    """For a model with no system role: that message goes at the head of the user's first."""
    system, first, *rest = chat
    return [first | {"content": f"{system['content']}\n\n{first['content']}"}, *rest]


def as_text(text: str, control_tokens: Iterable[str]) -> str:
    """A zero-width space goes inside each, so that a goal that says `<|im_end|>` doesn't end its turn."""
    for token in control_tokens:
        text = text.replace(token, f"{token[0]}\u200b{token[1:]}")
    return text
