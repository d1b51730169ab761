"""A frozen model behind an OpenAI-compatible server: vLLM, llama.cpp, `transformers serve`."""

import io
import json
import os
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from core.errors import UserError
from core.records import Chat

try:
    import urllib3
except ImportError:
    raise UserError('a served model needs urllib3. Run `pip install ".[served]"`.') from None

_MAX_RETRY_AFTER = 60.0  # seconds


class _Retry(urllib3.Retry):
    def is_retry(self, method: str, status_code: int, has_retry_after: bool = False) -> bool:
        """urllib3's own rule would also retry a 413 that comes with a Retry-After."""
        return status_code in (408, 429) or status_code >= 500

    def parse_retry_after(self, retry_after: str) -> float:
        try:
            return min(super().parse_retry_after(retry_after), _MAX_RETRY_AFTER)
        except urllib3.exceptions.InvalidHeader:
            return 0  # which leaves the wait to the back-off


class Served:
    def __init__(self, name: str, url: str, key_env: str, concurrency: int, timeout: float, retries: int) -> None:
        self.name = name
        self.url = url.rstrip("/") + "/chat/completions"
        self.concurrency = concurrency
        self.retries = retries
        self.key_env = key_env
        self.key = os.environ.get(key_env, "").strip()
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = urllib3.PoolManager(maxsize=concurrency, headers=headers, timeout=timeout)

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str | None]:
        """None stands for a reply that stayed null."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(lambda chat: self.ask(chat, max_tokens), chats))

    def ask(self, chat: Chat, max_tokens: int) -> str | None:
        """urllib3 retries all but a 200 with no text in it. That is retried here, out of the same budget."""
        messages = [message(turn) for turn in chat]
        body = {"model": self.name, "messages": messages, "max_tokens": max_tokens, "temperature": 0}
        retry: urllib3.Retry = _Retry(
            total=self.retries,
            allowed_methods=None,  # POST too
            backoff_factor=0.5,
            backoff_max=30,
            raise_on_status=False,  # the last response is returned, so that it can be quoted
        )
        while True:
            response = self._post(body, retry)
            retry = response.retries
            last_try = retry.total == 0
            try:
                text = self._text(response, chat)
            except (ValueError, LookupError, TypeError, AttributeError):  # not a completion
                if last_try:
                    raise self._out_of_tries(_quoted(response)) from None
            else:
                if text is not None or last_try:
                    return text
            retry = retry.increment()
            retry.sleep(response)

    def _post(self, body: dict[str, Any], retry: urllib3.Retry) -> Any:
        """A response with status 200."""
        try:
            response = self.http.request("POST", self.url, json=body, retries=retry, redirect=False)
        except urllib3.exceptions.MaxRetryError as error:
            raise self._out_of_tries(f"did not answer ({type(error.reason).__name__})") from None
        except urllib3.exceptions.HTTPError as error:  # such as a URL that cannot be parsed
            raise self.failure(f"did not answer ({type(error).__name__})", "Check the URL") from None
        if retry.is_retry("POST", response.status):
            raise self._out_of_tries(_quoted(response))
        if response.status != 200:
            raise self.failure(_quoted(response), f"Check the URL, the model's name and ${self.key_env}")
        return response

    def _text(self, response: Any, chat: Chat) -> str | None:
        reply = json.loads(response.data)
        text = reply["choices"][0]["message"].get("content")
        usage = reply.get("usage") or {}
        tokens = usage.get("prompt_tokens")
        words = sum(len(turn["content"].split()) for turn in chat)
        if tokens and tokens < words:  # no tokenizer needs fewer tokens than there are words
            raise self.failure(f"cut a prompt of {words} words to {tokens} tokens", "Give it a longer context")
        return text if isinstance(text, str) else None

    def _out_of_tries(self, problem: str) -> UserError:
        return self.failure(problem, f"That was try {self.retries + 1}; check the server and served.timeout")

    def failure(self, problem: str, fix: str) -> UserError:
        if self.key:  # servers echo a bad key
            problem = problem.replace(self.key, "***")
        return UserError(f"{self.url} {problem[:200]}. {fix}, then run the same command again.")


def _quoted(response: Any) -> str:
    return f"answered {response.status}: {response.data.decode(errors='replace')}"


def message(turn: dict[str, Any]) -> dict[str, Any]:
    """Never more than one image in a request: many servers refuse a second."""
    if "image" not in turn:
        return turn
    png = io.BytesIO()
    turn["image"].copy().save(png, "PNG")  # save() keeps state on an image that threads share
    encoded = b64encode(png.getvalue()).decode()
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{encoded}"}}
    text = {"type": "text", "text": turn["content"]}
    return {"role": turn["role"], "content": [image, text]}
