"""A frozen model behind an OpenAI-compatible server: vLLM, llama.cpp, `transformers serve`."""

import io
import json
import math
import os
import re
import warnings
from base64 import b64encode
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from core import images
from core.errors import UserError
from core.models.chats import THOUGHTS, Chat, Cut, Until, as_text, without_system

try:
    import openai
except ImportError:
    raise UserError('a served model needs the `served` extra. Run `pip install ".[served]"`.') from None

# What a request can do without, by the words with which servers refuse it.
OPTIONAL = {
    "max_tokens": ("max_completion_tokens", "unsupported parameter: 'max_tokens'"),
    "temperature": ("temperature",),
    "logprobs": ("logprobs",),
    "system": ("system role", "system message", "'system'", "roles must alternate"),
}
TOO_FEW_TOKENS = re.compile(
    r"(higher|increase|raise)\W+(the\W+)?max_"
    r"|max_\w*tokens.*(limit was reached|minimum|at least|greater|too (small|low))"
)
OUT_OF_TOKENS = ("length", "max_tokens", "model_length")
FINISHED = ("", "stop", "eos", "eos_token", "stop_sequence", "end_turn", "content_filter", *OUT_OF_TOKENS)
CONTROL_TOKEN = re.compile(r"<[|\uff5c][^<>\s]+>|</?(?:s|bos|eos|image|\w+_of_\w+)>|\[/?(?:INST|SYSTEM_PROMPT)\]")
HEADERS = ("host", "accept", "accept-encoding", "connection", "content-length", "content-type", "user-agent")


class Served:
    def __init__(
        self, name: str, url: str, key_env: str, concurrency: int, timeout: float, retries: int, thinking: int
    ) -> None:
        self.name = name
        self.url = url
        self.concurrency = concurrency
        self.retries = retries
        self.thinking = thinking
        self.thinks = False  # found out from a reply
        self.refused: set[str] = set()  # of OPTIONAL
        self.key_env = key_env
        self.key = os.environ.get(key_env, "").strip()
        if not re.fullmatch(r"[!-~]*", self.key):
            raise UserError(
                f"${key_env} has a space, a line break or a letter that no key has. Set it to the key alone."
            )
        http = openai.DefaultHttpxClient(follow_redirects=False, event_hooks={"request": [self._sign]})
        self.client = openai.OpenAI(base_url=url, api_key="-", timeout=timeout, max_retries=retries, http_client=http)

    def _sign(self, request: Any) -> None:
        """The client adds headers from any OPENAI_ variables, which are not meant for this server."""
        for name in set(request.headers) - set(HEADERS):
            del request.headers[name]
        if self.key:
            request.headers["Authorization"] = f"Bearer {self.key}"

    def __call__(self, chats: list[Chat], max_tokens: int, until: Until | None = None) -> list[str | None]:
        """None stands for a reply that stayed null or empty."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(lambda chat: self._complete(chat, max_tokens)["text"], chats))

    def odds(self, chats: list[Chat]) -> list[float | None]:
        """The log-prob that each reply begins with yes, less that of no. None if the server doesn't say."""
        with ThreadPoolExecutor(self.concurrency) as pool:
            return list(pool.map(self._weigh, chats))

    def identify(self, chat: Chat) -> str:
        """What the server calls the model that answers, which need not be the one that was asked for."""
        return str(self._post(chat, max_tokens=1, logprobs=False).get("model") or self.name)

    def _weigh(self, chat: Chat) -> float | None:
        if self.thinks or "logprobs" in self.refused:
            return None
        choice = self._complete(chat, 1, logprobs=True)
        tokens = (choice.get("logprobs") or {}).get("content")
        if self.thinks or not choice["text"]:
            return None
        if not tokens:
            self.refused.add("logprobs")
            warnings.warn(f"{self.name} gives no log-probs, so yes or no is read from its text", stacklevel=1)
            return None

        listed = [tokens[0], *(tokens[0].get("top_logprobs") or [])]  # some servers list only the runners-up
        chances = {each["token"]: math.exp(each["logprob"]) for each in listed if each.get("logprob") is not None}
        words = {"yes": 0.0, "no": 0.0}
        for token, chance in chances.items():
            words[_word(token)] = words.get(_word(token), 0.0) + chance
        if len(chances) < 2 or not (words["yes"] or words["no"]) or words.get(_word(choice["text"])) == 0:
            return None
        least = max(min(chances.values()), 1e-30)  # a word that is not listed is no likelier
        return math.log(words["yes"] or least) - math.log(words["no"] or least)

    def _complete(self, chat: Chat, max_tokens: int, logprobs: bool = False) -> dict[str, Any]:
        """A choice, with its `text`. The client retries a bad status, and this a 200 with no whole reply."""
        for _ in range(self.retries + 1):
            had_room = self.thinks
            reply = self._post(chat, max_tokens, logprobs)
            try:
                choice = _choice(reply)
            except (LookupError, TypeError, AttributeError):
                choice = {}
                continue
            if choice["spent_on_thoughts"]:
                self._make_room(had_room)
                return self._complete(chat, max_tokens, logprobs)
            if choice["text"] or choice["finish_reason"] in OUT_OF_TOKENS:
                break
        if not choice:
            raise self._failure(f"gave no whole reply in {self.retries + 1} tries: {reply}", "Check the server")

        tokens = (reply.get("usage") or {}).get("prompt_tokens")
        words = sum(len(turn["content"].split()) for turn in chat)
        if tokens and tokens < words:  # no tokenizer needs fewer tokens than there are words
            raise self._failure(f"cut a prompt of {words} words to {tokens} tokens", "Give it a longer context")
        return choice

    def _make_room(self, had_room: bool) -> None:
        if had_room:
            fix = "Turn its thinking off, or raise served.thinking"
            raise self._failure("used all its tokens before it replied", fix)
        self.thinks = True

    def _post(self, chat: Chat, max_tokens: int, logprobs: bool) -> dict[str, Any]:
        """A request that is refused for one of its parts goes out again without that, as do all later ones."""
        had_room = self.thinks
        body = self._body(chat, max_tokens, logprobs)
        try:
            text = self.client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIStatusError as error:
            complaint = f"answered {error.status_code}: {error.response.text}"
            if error.status_code in (400, 403, 422):
                self._adapt(complaint.lower(), had_room)
            if self._body(chat, max_tokens, logprobs) == body:
                raise self._failure(complaint, self._advice(complaint.lower())) from None
            return self._post(chat, max_tokens, logprobs)
        except openai.APIError as error:
            raise self._failure(f"did not answer ({error})", "Check the URL, the server and served.timeout") from None
        try:
            return dict(json.loads(text))
        except (ValueError, TypeError):
            return {"not JSON": text}

    def _body(self, chat: Chat, max_tokens: int, logprobs: bool) -> dict[str, Any]:
        if "system" in self.refused and chat[0]["role"] == "system":
            chat = without_system(chat)
        body: dict[str, Any] = {"model": self.name, "messages": [_message(turn) for turn in chat]}
        limit = "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens"
        body[limit] = max_tokens + self.thinking * self.thinks
        if "temperature" not in self.refused:
            body["temperature"] = 0
        if logprobs and "logprobs" not in self.refused:
            body |= {"logprobs": True, "top_logprobs": 5}
        return body

    def _adapt(self, complaint: str, had_room: bool) -> None:
        if TOO_FEW_TOKENS.search(complaint) and "context" not in complaint:
            return self._make_room(had_room)
        named = {part for part, words in OPTIONAL.items() if any(word in complaint for word in words)}
        if "temperature" in named - self.refused:
            warnings.warn(f"{self.name} refuses temperature 0, so its replies are sampled", stacklevel=1)
        self.refused |= named

    def _advice(self, complaint: str) -> str:
        if "image" in complaint:
            return "Set vlm.name and vlm.url to a model that takes images"
        if "context" in complaint or "tokens" in complaint:
            return "Give it a longer context, or lower served.thinking or the tokens under describe and dqa"
        return f"Check the server, ${self.key_env}, and that it has a model whose name is '{self.name}'"

    def _failure(self, problem: str, fix: str) -> UserError:
        if self.key:  # servers echo a bad key
            problem = problem.replace(self.key, "***")
        return UserError(f"{self.url} {problem[:240]}. {fix}, then run the same command again.")


def _choice(reply: dict[str, Any]) -> dict[str, Any]:
    """Raises LookupError if the reply is not a completion, or broke off."""
    choice = reply["choices"][0]
    end = (choice.get("finish_reason") or "").lower()
    if end not in FINISHED or reply.get("error") or choice.get("error"):
        raise LookupError
    message = choice["message"]
    content = message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    said = "".join(part["text"] for part in parts if part["type"] in ("text", "output_text"))
    said = said.encode(errors="replace").decode()  # a token limit can fall inside an emoji
    text = THOUGHTS.sub("", said) if end != "content_filter" else ""

    hidden = ((reply.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens")
    has_thought = bool(content or hidden or message.get("reasoning") or message.get("reasoning_content"))
    is_cut = end in OUT_OF_TOKENS
    return choice | {
        "finish_reason": end,
        "text": (Cut(text) if is_cut else text) or None,
        "spent_on_thoughts": is_cut and has_thought and not text,
    }


def _word(token: str) -> str:
    return token.strip(" \n.▁Ġ").lower()  # the last two are how tokenizers write a space


def _message(turn: dict[str, Any]) -> dict[str, Any]:
    """Never more than one image in a request: many servers refuse a second."""
    text = as_text(turn["content"], set(CONTROL_TOKEN.findall(turn["content"])))
    if "image" not in turn:
        return {"role": turn["role"], "content": text}
    png = io.BytesIO()
    images.read(turn["image"]).save(png, "PNG")
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"}}
    return {"role": turn["role"], "content": [image, {"type": "text", "text": text}]}
