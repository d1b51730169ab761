"""Served models: a real server on loopback, and a scripted one for the replies that real ones get wrong."""

import itertools
import json
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import torch
import urllib3
from PIL import Image
from support import call, lines

from core.errors import UserError
from core.models import loading, served
from core.models.frozen import Frozen
from core.runs import config
from worlds import sketch

CHAT = [{"role": "user", "content": "one two three four five six"}]


def completion(text, choice=None, **more):
    return 200, json.dumps({"choices": [{"message": {"content": text}} | (choice or {})], **more})


@pytest.fixture
def server():
    """`server.answer(body)` gives each (status, text), which is sent with `server.reply_headers`."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.headers["Authorization"], body))
            status, text = server.answer(body)
            self.send_response(status)
            for name, value in server.reply_headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}/v1"
        server.reply_headers = {}
        server.handle_error = lambda *_: None  # a client that timed out has hung up
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def reasoner(server, *settings):
    return Frozen(config.load(overrides=[f"reasoner.url={server.url}", "served.retries=1", *settings])[0], "reasoner")


@pytest.mark.parametrize("fault", [(503, "busy"), (429, "slow down"), (200, "<html>"), (200, "{}"), completion(None)])
def test_a_passing_fault_is_retried(server, fault):
    replies = iter([fault, completion("fine")])
    server.answer = lambda body: next(replies)
    assert reasoner(server)([CHAT], 5) == ["fine"]


@pytest.mark.parametrize(
    ("reply", "requests", "message"),
    [
        ((500, "out of\nmemory"), 2, "answered 500: out of memory"),
        ((400, "no such model"), 1, "answered 400: no such model"),
        ((401, "bad key sk-secret"), 1, r"bad key \*\*\*"),
        (completion(None), 2, "answers with no text"),
        (completion("hm", usage={"prompt_tokens": 4}), 1, "cut a prompt of 6 words to 4 tokens"),
    ],
)
def test_a_lasting_fault_stops_after_bounded_tries(server, monkeypatch, reply, requests, message):
    monkeypatch.setenv("PRISM_API_KEY", "sk-secret")
    server.answer = lambda body: reply
    with pytest.raises(UserError, match=message):
        reasoner(server)([CHAT], 5)
    assert len(server.requests) == requests


@pytest.mark.parametrize(
    "faults", [[(503, "busy"), (200, "{}")], [completion(None), (503, "busy")], [(408, "late"), (200, "<html>")]]
)
def test_all_kinds_of_fault_share_one_budget_of_tries(server, faults):
    replies = itertools.cycle(faults)
    server.answer = lambda body: next(replies)
    with pytest.raises(UserError, match="That was try 2"):
        reasoner(server)([CHAT], 5)
    assert len(server.requests) == 2


@pytest.mark.parametrize(("header", "waits"), [("7", [7]), ("86400", [served._MAX_RETRY_AFTER]), ("soon", [])])
def test_retry_after_is_honoured_within_a_bound(server, monkeypatch, header, waits):
    slept = []
    monkeypatch.setattr(time, "sleep", slept.append)
    replies = iter([(429, "slow down"), completion("fine")])
    server.answer = lambda body: next(replies)
    server.reply_headers = {"Retry-After": header}
    assert reasoner(server)([CHAT], 5) == ["fine"]
    assert slept == waits


@pytest.mark.parametrize("status", [307, 413])
def test_no_header_makes_a_refused_request_go_out_again(server, status):
    server.answer = lambda body: (status, "not here")
    server.reply_headers = {"Retry-After": "1", "Location": f"{server.url}/elsewhere"}
    with pytest.raises(UserError, match=f"answered {status}: not here"):
        reasoner(server)([CHAT], 5)
    assert len(server.requests) == 1


def test_a_silent_server_times_out(server):
    server.answer = lambda body: time.sleep(2) or completion("late")
    with pytest.raises(UserError, match="did not answer"):
        reasoner(server, "served.timeout=0.1")([CHAT], 5)


def test_one_null_reply_is_counted_and_not_cached(server):
    server.answer = lambda body: completion("fine" if body["messages"] == CHAT else None)
    llm, chats = reasoner(server), [CHAT, [{"role": "user", "content": "other"}]]
    assert llm(chats, 5) == ["fine", ""] and "1 replies were null" in str(llm)
    assert reasoner(server)(chats, 5) == ["fine", ""], "and doesn't block a rerun"
    server.answer = lambda body: completion("mended")
    assert llm(chats, 5) == ["fine", "mended"]


def test_an_empty_reply_is_never_kept_even_by_an_older_cache(server):
    llm = reasoner(server)
    llm.cache.fetch([[llm.identity, 5, [("user", CHAT[0]["content"], None)]]], lambda missing: [""])
    server.answer = lambda body: completion("", {"finish_reason": "stop"})
    with pytest.raises(UserError, match="no text"):
        llm([CHAT], 5)
    server.answer = lambda body: completion("fine")
    assert llm([CHAT], 5) == ["fine"]


def test_one_empty_reply_is_not_taken_for_thinking(server):
    replies = iter([completion("fine"), completion("", {"finish_reason": "length"}), completion("fine")])
    server.answer = lambda body: next(replies)
    llm = reasoner(server)
    assert [llm([CHAT], tokens) for tokens in (1, 2, 3)] == [["fine"], [""], ["fine"]]
    assert [body["max_tokens"] for _, body in server.requests] == [1, 2, 3]


@pytest.mark.parametrize(
    "spent",
    [
        completion("", {"finish_reason": "length", "message": {"content": "", "reasoning": "Hm"}}),
        completion(None, {"finish_reason": "length"}, usage={"completion_tokens_details": {"reasoning_tokens": 5}}),
        completion("<think>Hm, a", {"finish_reason": "length"}),
    ],
)
def test_a_model_that_thinks_gets_room_and_its_thoughts_are_dropped(server, spent):
    server.answer = lambda body: completion("<think>Hm.</think> fine") if body["max_tokens"] > 100 else spent
    with pytest.raises(UserError, match=r"raise served\.thinking"):
        reasoner(server, "served.thinking=9")([CHAT], 5)
    assert reasoner(server)([CHAT], 5) == ["fine"]


def test_each_part_of_a_request_that_is_refused_is_left_out_from_then_on(server):
    def answer(body):
        if "max_tokens" in body:
            return 400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
        if "temperature" in body:
            return 400, "Unsupported value: 'temperature' does not support 0 with this model."
        if body["messages"][0]["role"] == "system":
            return 400, "System role not supported"
        return completion(body["messages"][0]["content"])

    server.answer = answer
    llm = reasoner(server)
    with pytest.warns(UserWarning, match="sampled"):
        assert llm([[{"role": "system", "content": "Rules."}, *CHAT]], 5) == [f"Rules.\n\n{CHAT[0]['content']}"]
    assert llm([CHAT], 5) == [CHAT[0]["content"]] and len(server.requests) == 5


def test_odds_come_from_a_servers_log_probs(server):
    top = [{"token": token, "logprob": p} for token, p in (("Yes", -0.2), (" no", -2.2), ("The", -4))]
    server.answer = lambda body: completion("Yes", {"logprobs": {"content": [{"top_logprobs": top}]}})
    assert reasoner(server).odds([CHAT]) == [pytest.approx(2.0)]


@pytest.mark.parametrize("refuses", [True, False])
def test_a_server_with_no_log_probs_gives_no_odds_and_is_asked_once(server, refuses):
    server.answer = lambda body: (
        (400, "logprobs is not supported") if refuses and "logprobs" in body else completion("Yes")
    )
    llm = reasoner(server)
    assert llm.odds([CHAT]) == llm.odds([CHAT]) == [None] and len(server.requests) == 1 + refuses


def test_requests_overlap_and_replies_keep_their_order(server):
    together = threading.Barrier(4, timeout=20)
    server.answer = lambda body: (together.wait(), completion(body["messages"][0]["content"]))[1]
    chats = [[{"role": "user", "content": str(i)}] for i in range(8)]
    assert reasoner(server, "served.concurrency=4")(chats, 5) == list("01234567")


def test_dqa_copes_with_free_text_and_one_image_a_request_and_stores_no_key(server, monkeypatch, tmp_path):
    def answer(body):
        content = body["messages"][-1]["content"]
        if isinstance(content, list):
            return (
                completion("Yes.") if sum(part["type"] == "image_url" for part in content) == 1 else (400, "one image")
            )
        return completion(
            "Gladly! 1. Do you see a mug? 2. Do you see a pan?" if "Goal:" in content else "A mug, a pan."
        )

    server.answer = answer
    monkeypatch.setenv("PRISM_API_KEY", "sk-secret")
    Image.new("RGB", (8, 8)).save("a.png")
    call(
        "dqa",
        "--input",
        "a.png",
        "--goal",
        "cook",
        f"vlm.url={server.url}",
        f"reasoner.url={server.url}",
        "--out",
        "out",
    )
    view = lines("out/scenes.jsonl")[0]["views"][0]
    assert (view["scene"], len(view["qa"]), view["dqa"]["questions"]) == ("A mug, a pan.", 2, "repaired")
    assert {key for key, _ in server.requests} == {"Bearer sk-secret"}
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and b"sk-secret" in path.read_bytes()]


@pytest.fixture
def real_server(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    serve = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1", "--port", str(port)]
    with (
        open(tmp_path / "server.log", "wb") as log,
        subprocess.Popen([*serve, "--dtype", "float32"], stdout=log, stderr=log) as process,
    ):
        try:
            urllib3.request(
                "GET", f"http://127.0.0.1:{port}/health", retries=urllib3.Retry(120, backoff_factor=1, backoff_max=1)
            )
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def test_dqa_runs_on_transformers_serve(real_server, tmp_path):
    # A copy that doesn't split images: the server would make 17 tiles of each, and take minutes.
    name = "HuggingFaceTB/SmolVLM-256M-Instruct"
    for part in loading.load(name, torch.device("cpu"), torch.bfloat16, vision=True):
        part.save_pretrained(tmp_path / "vlm")
    sketch.draw("countertop", None, ["bowl", "fork", "mug"], None).save("a.png")
    settings = [
        f"vlm.url={real_server}",
        f"reasoner.url={real_server}",
        "dqa.max_questions=1",
        f"vlm.name={tmp_path / 'vlm'}",
    ]
    call("dqa", "--input", "a.png", "--goal", "put a clean mug in cabinet", *settings, "--out", "out")
    view = lines("out/scenes.jsonl")[0]["views"][0]
    assert "bowl" in view["description"].lower() and view["qa"][0]["answer"].startswith("Yes")
    assert view["dqa"] == {"questions": "ok", "merge": "ok"}
