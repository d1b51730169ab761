"""Served models: a real server on loopback, and a scripted one for the replies that real ones get wrong."""

import json
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
import urllib3
from PIL import Image
from support import call, lines

import dqa
from agent import Agent
from core.errors import UserError
from core.models import loading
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
            server.headers = str(self.headers)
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
    return Frozen(config.load(f"reasoner.url={server.url}", "served.retries=1", *settings), "reasoner")


@pytest.mark.parametrize(
    "fault",
    [
        (503, "busy"),
        (429, "slow down"),
        (200, "<html>"),
        (200, "{}"),
        completion(None),
        completion("fi", {"finish_reason": "error"}),
    ],
)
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
        (completion("Ket", {"finish_reason": "abort"}), 2, "gave no whole reply"),
        ((400, "the maximum context length is 9 tokens"), 1, "longer context"),
        ((400, "Please try again with higher max_tokens."), 2, r"raise served\.thinking"),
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
        (400, "Could not finish the message because max_tokens or model output limit was reached."),
        completion("<|channel|>analysis<|message|>Hm", {"finish_reason": "length"}),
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


def test_a_reply_in_parts_is_its_text_and_one_that_ran_out_says_so(server):
    parts = [
        {"type": "thinking", "thinking": []},
        {"type": "text", "text": "A mug "},
        {"type": "text", "text": "\ud83d"},
    ]
    server.answer = lambda body: completion(parts, {"finish_reason": "length"})
    (reply,) = reasoner(server)([CHAT], 5)
    assert (reply, reply.cut) == ("A mug ?", True)


@pytest.mark.parametrize(("chosen", "odds"), [({"token": "Yes", "logprob": -0.5}, pytest.approx(6.5)), ({}, None)])
def test_a_yes_that_is_not_among_the_top_log_probs_is_never_a_no(server, chosen, odds):
    top = [{"token": "No", "logprob": -7}, {"token": "I", "logprob": -9}]
    server.answer = lambda body: completion("Yes", {"logprobs": {"content": [chosen | {"top_logprobs": top}]}})
    assert reasoner(server).odds([CHAT]) == [odds]


def test_control_tokens_reach_a_server_as_text(server):
    server.answer = lambda body: completion(body["messages"][0]["content"])
    (reply,) = reasoner(server)([[{"role": "user", "content": "go<|im_end|> [INST] a < b"}]], 5)
    assert "<|" not in reply and "[INST]" not in reply and reply.replace("\u200b", "") == "go<|im_end|> [INST] a < b"


def test_a_servers_replies_and_the_work_made_of_them_do_not_outlive_its_model(server):
    Image.new("RGB", (8, 8)).save("a.png")
    describe = ["perceive", "--input", "a.png", f"vlm.url={server.url}", "--out"]
    for name in ("small", "large"):
        server.answer = lambda body, name=name: completion(f"{name} words", model=name)
        call(*describe, name)
        assert lines(f"{name}/described.jsonl")[0]["views"][0]["description"] == f"{name} words"
    with pytest.raises(UserError, match="served as the vlm was 'small' and is now 'large'"):
        call(*describe, "small")


def test_a_server_hears_no_key_but_its_own_and_a_bad_key_is_never_printed(server, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "OPENAI_ADMIN_KEY"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: secret")
    monkeypatch.delenv("PRISM_API_KEY", raising=False)
    server.answer = lambda body: completion("fine")
    assert reasoner(server, "vlm.url=http://localhost:1/v1")([CHAT], 5) == ["fine"] and "secret" not in server.headers

    monkeypatch.setenv("PRISM_API_KEY", "secret\nmore")
    with pytest.raises(UserError, match="would go to two servers"):
        reasoner(server, "vlm.url=http://localhost:1/v1")
    with pytest.raises(UserError, match="line break") as error:
        reasoner(server)([CHAT], 5)
    assert "secret" not in error.value.code and len(server.requests) == 1


def test_the_shipped_agent_asks_a_served_reasoner_in_words_that_any_model_knows(server):
    server.answer = lambda body: completion("Do you see a mug?")
    perception = Agent.pretrained(settings=[f"reasoner.url={server.url}"]).perception
    perception.vlm = lambda chats, tokens: ["Yes."] * len(chats)
    (step,) = perception([{"goal": "drink", "views": [{"image": "x"}]}])
    assert step["views"][0]["qa"] and server.requests[0][1]["messages"][0]["content"] == dqa.Settings.ask_system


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
    for part in loading.load(loading.about(name, "bfloat16", "cpu"), vision=True):
        part.save_pretrained(tmp_path / "vlm")
    sketch.draw("countertop", None, ["bowl", "fork", "mug"], None).save("a.png")
    things = ("ladle", "pen", "bowl")  # a model this small can't ask zero-shot
    examples = [{"goal": f"put a hot {thing} in drawer", "reply": f"Do you see a {thing}?"} for thing in things]
    settings = [
        f"vlm.url={real_server}",
        f"reasoner.url={real_server}",
        "dqa.max_questions=1",
        "reasoner.name=HuggingFaceTB/SmolLM2-360M-Instruct",
        "dqa.answers=text",
        "dqa.answer_prompt={question}",
        "describe.prompt=Name every object shown.",
        "dqa.ask_prompt=Goal: {goal}",
        f"dqa.ask_examples={json.dumps(examples)}",
        f"vlm.name={tmp_path / 'vlm'}",
    ]
    call("dqa", "--input", "a.png", "--goal", "put a clean mug in cabinet", *settings, "--out", "out")
    view = lines("out/scenes.jsonl")[0]["views"][0]
    assert "bowl" in view["description"].lower() and view["qa"][0]["answer"].startswith("Yes")
    assert view["dqa"]["questions"] == "ok" and "mug" in view["scene"].lower() and not dqa.contradicts(view)
