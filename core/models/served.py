"""A frozen model behind an OpenAI-compatible server: vLLM, llama.cpp, `transformers serve`."""

import io
import json
import math
import os
import warnings
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from core.errors import UserError
from core.runs.records import Chat, without_system

try:
    import urllib3
except ImportError:
    raise UserError('a served model needs urllib3. Run `pip install ".[served]"`.') from None

_MAX_RETRY_AFTER = 60.0  # seconds
# What a request can do without, by the words with which servers refuse it.
_OPTIONAL = {
    "max_tokens": ("max_completion_tokens", "unsupported parameter: 'max_tokens'"),
    "temperature": ("temperature",),
    "logprobs": ("logprobs",),
    "system": ("system role", "system message", "'system'", "roles must alternate"),
}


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
    def __init__(
        self, name: str, url: str, key_env: str, concurrency: int, timeout: float, retries: int, thinking: int = 4096
    ) -> None:
        self.name = name
        self.url = url.rstrip("/") + "/chat/completions"
        self.concurrency = concurrency
        self.retries = retries
        self.thinking = thinking
        self.thinks = False  # found out from a reply
        self.refused: set[str] = set()  # of _OPTIONAL
        self.key_env = key_env
        self.key = os.environ.get(key_env, "").strip()
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = urllib3.PoolManager(maxsize=concurrency, headers=headers, timeout=timeout)

    def __call__(self, chats: list[Chat], max_tokens: int) -> list[str | None]:
        """None stands for a reply that stayed null or empty."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(lambda chat: self.ask(chat, max_tokens), chats))

    def odds(self, chats: list[Chat]) -> list[float | None]:
        """The log-prob that each reply begins with yes, less that of no. None if the server doesn't say."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(self._weigh, chats))

    def _weigh(self, chat: Chat) -> float | None:
        if self.thinks or "logprobs" in self.refused:
            return None
        choice = self._complete(chat, 1, logprobs=True)
        tokens = (choice.get("logprobs") or {}).get("content")
        if not tokens:
            if _text(choice) and "logprobs" not in self.refused:
                self.refused.add("logprobs")
                warnings.warn(f"{self.name} gives no log-probs, so yes or no is read from its text", stacklevel=1)
            return None
        likeliest = [
            (top["token"].strip().lower(), math.exp(top["logprob"])) for top in tokens[0].get("top_logprobs") or []
        ]
        yes, no = (sum(p for token, p in likeliest if token == word) for word in ("yes", "no"))
        if len(likeliest) < 2 or not (yes or no):
            return None
        least = max(min(p for _, p in likeliest), 1e-30)  # a word that is not listed is no likelier
        return math.log(yes or least) - math.log(no or least)

    def ask(self, chat: Chat, max_tokens: int) -> str | None:
        had_room = self.thinks
        choice = self._complete(chat, max_tokens + self.thinking * had_room)
        if not _spent_on_thoughts(choice):
            return _text(choice)
        if had_room:
            raise self.failure(
                "used all its tokens before it replied", "Turn its thinking off, or raise served.thinking"
            )
        self.thinks = True
        return self.ask(chat, max_tokens)

    def _complete(self, chat: Chat, max_tokens: int, logprobs: bool = False) -> dict[str, Any]:
        """urllib3 retries all but a 200 with no text in it. That is retried here, out of the same budget."""
        retry: urllib3.Retry = _Retry(
            total=self.retries,
            allowed_methods=None,  # POST too
            backoff_factor=0.5,
            backoff_max=30,
            raise_on_status=False,  # the last response is returned, so that it can be quoted
        )
        while True:
            body = self._body(chat, max_tokens, logprobs)
            response = self._post(body, retry)
            if response.status != 200:
                self._adapt(response)
                if self._body(chat, max_tokens, logprobs) == body:
                    raise self.failure(_quoted(response), self._advice(response))
                continue
            retry = response.retries
            last_try = retry.total == 0
            try:
                choice = self._choice(response, chat)
                if _text(choice) is not None or choice.get("finish_reason") == "length" or last_try:
                    return choice
            except (ValueError, LookupError, TypeError, AttributeError):  # not a completion
                if last_try:
                    raise self._out_of_tries(_quoted(response)) from None
            retry = retry.increment()
            retry.sleep(response)

    def _body(self, chat: Chat, max_tokens: int, logprobs: bool) -> dict[str, Any]:
        if "system" in self.refused and chat[0]["role"] == "system":
            chat = without_system(chat)
        body: dict[str, Any] = {"model": self.name, "messages": [message(turn) for turn in chat]}
        body["max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"] = max_tokens
        if "temperature" not in self.refused:
            body["temperature"] = 0
        if logprobs and "logprobs" not in self.refused:
            body |= {"logprobs": True, "top_logprobs": 5}
        return body

    def _adapt(self, response: Any) -> None:
        """Leave out, from now on, the part of the request that this refusal names."""
        if response.status not in (400, 403, 422):
            return
        complaint = _quoted(response).lower()
        named = {part for part, words in _OPTIONAL.items() if any(word in complaint for word in words)}
        if "temperature" in named - self.refused:
            warnings.warn(f"{self.name} refuses temperature 0, so its replies are sampled", stacklevel=1)
        self.refused |= named

    def _advice(self, response: Any) -> str:
        complaint = _quoted(response).lower()
        if "image" in complaint:
            return "Set vlm.name and vlm.url to a model that takes images"
        if "context" in complaint or "tokens" in complaint:
            return (
                "Give it a longer context, or lower served.thinking, or the tokens or examples in configs/prompts.yaml"
            )
        return f"Check the URL, the model's name and ${self.key_env}"

    def _post(self, body: dict[str, Any], retry: urllib3.Retry) -> Any:
        """A response that is not worth trying again."""
        try:
            response = self.http.request("POST", self.url, json=body, retries=retry, redirect=False)
        except urllib3.exceptions.MaxRetryError as error:
            raise self._out_of_tries(f"did not answer ({type(error.reason).__name__})") from None
        except urllib3.exceptions.HTTPError as error:  # such as a URL that cannot be parsed
            raise self.failure(f"did not answer ({type(error).__name__})", "Check the URL") from None
        if retry.is_retry("POST", response.status):
            raise self._out_of_tries(_quoted(response))
        return response

    def _choice(self, response: Any, chat: Chat) -> dict[str, Any]:
        reply = json.loads(response.data)
        usage = reply.get("usage") or {}
        tokens = usage.get("prompt_tokens")
        words = sum(len(turn["content"].split()) for turn in chat)
        if tokens and tokens < words:  # no tokenizer needs fewer tokens than there are words
            raise self.failure(f"cut a prompt of {words} words to {tokens} tokens", "Give it a longer context")
        choice = reply["choices"][0]
        thoughts = choice["message"].get("reasoning") or choice["message"].get("reasoning_content")
        hidden = (usage.get("completion_tokens_details") or {}).get("reasoning_tokens")
        return dict(choice, has_thought=bool(thoughts or hidden))

    def _out_of_tries(self, problem: str) -> UserError:
        return self.failure(problem, f"That was try {self.retries + 1}; check the server and served.timeout")

    def failure(self, problem: str, fix: str) -> UserError:
        if self.key:  # servers echo a bad key
            problem = problem.replace(self.key, "***")
        return UserError(f"{self.url} {problem[:200]}. {fix}, then run the same command again.")


def _text(choice: dict[str, Any]) -> str | None:
    text = choice["message"].get("content")
    return text if isinstance(text, str) and text and choice.get("finish_reason") != "content_filter" else None


def _spent_on_thoughts(choice: dict[str, Any]) -> bool:
    text = _text(choice) or ""
    is_open = "<think>" in text and "</think>" not in text
    return choice.get("finish_reason") == "length" and (is_open or (choice["has_thought"] and not text))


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
