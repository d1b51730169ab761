"""A frozen model behind an OpenAI-compatible server: vLLM, llama.cpp, `transformers serve`."""

import io
import json
import os
import time
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from core.errors import UserError
from core.records import Chat

try:
    import urllib3
except ImportError:
    raise UserError('a served model needs urllib3. Run `pip install ".[served]"`.') from None


class Served:
    def __init__(self, name: str, url: str, key_env: str, concurrency: int, timeout: float, retries: int) -> None:
        self.name, self.url, self.key_env = name, url.rstrip("/") + "/chat/completions", key_env
        self.concurrency, self.retries = concurrency, retries
        self.key = os.environ.get(key_env, "").strip()
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = urllib3.PoolManager(maxsize=concurrency, headers=headers, timeout=timeout, retries=False)

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str | None]:
        """None stands for a reply that stayed null."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(lambda chat: self.ask(chat, max_tokens), chats))

    def ask(self, chat: Chat, max_tokens: int) -> str | None:
        body = {"model": self.name, "messages": list(map(message, chat)), "max_tokens": max_tokens, "temperature": 0}
        problem: str | None = None
        for attempt in range(self.retries + 1):
            time.sleep(min(0.25 * 2**attempt, 30) if attempt else 0)
            try:
                response = self.http.request("POST", self.url, json=body)
            except urllib3.exceptions.HTTPError as error:
                problem = f"did not answer ({type(error).__name__})"
                continue
            problem = f"answered {response.status}: {response.data.decode(errors='replace')}"
            if response.status in (408, 429) or response.status >= 500:
                continue
            if response.status != 200:
                raise self.failure(problem, f"Check the URL, the model's name and ${self.key_env}")
            try:
                reply = json.loads(response.data)
                text = reply["choices"][0]["message"].get("content")
                read = (reply.get("usage") or {}).get("prompt_tokens")
            except (ValueError, LookupError, TypeError, AttributeError):
                continue
            words = sum(len(turn["content"].split()) for turn in chat)
            if read and read < words:  # no tokenizer needs fewer tokens than there are words
                raise self.failure(f"cut a prompt of {words} words to {read} tokens", "Give it a longer context")
            if isinstance(text, str):
                return text
            problem = None
        if problem:
            raise self.failure(problem, f"That was try {self.retries + 1}; check the server and served.timeout")
        return None

    def failure(self, problem: str, fix: str) -> UserError:
        problem = problem.replace(self.key, "***") if self.key else problem  # servers echo a bad key
        return UserError(f"{self.url} {problem[:200]}. {fix}, then run the same command again.")


def message(turn: dict[str, Any]) -> dict[str, Any]:
    """Never more than one image in a request: many servers refuse a second."""
    if "image" not in turn:
        return turn
    turn["image"].copy().save(png := io.BytesIO(), "PNG")  # save() keeps state on an image that threads share
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"}}
    return {"role": turn["role"], "content": [image, {"type": "text", "text": turn["content"]}]}
