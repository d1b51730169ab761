"""Score STREAM on questions that people wrote. Writes answers.jsonl, which names each by its row, and metrics.json.

The questions are not ours to pass on. Get data/dataset.csv from github.com/lwachowiak/xai-questions-dataset.

    python -m studies.people --input dataset.csv
    python -m studies.people --input dataset.csv --split practice
"""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

import collect
from core.errors import UserError
from core.runs import cli, play, records, stats
from core.runs.console import progress, say
from eqa import sandbox, stream
from make_env import make_env

__all__ = ["main", "verdict"]

LABELS = Path(__file__).with_name("people.yaml")


def verdict(label: dict[str, Any], answer: stream.Answer) -> str:
    """Any answer to a question that a run cannot answer is wrong."""
    text = answer.text.lower()

    def has(term: Any) -> bool:
        return any(re.search(rf"(?<!\w(?=\w)){re.escape(each)}(?!\d)", text) for each in str(term).lower().split("|"))

    if answer.value is None:
        return "declined"
    if isinstance(label["answer"], list):
        is_right = all(map(has, label["answer"])) and not any(map(has, label.get("never", [])))
    else:
        is_right = text.startswith(f"{label['answer']}.")
    return "right" if is_right else "wrong"


def main(argv: Sequence[str] | None = None) -> None:
    split = {"choices": ("test", "practice"), "default": "test"}
    source = {"required": True, "metavar": "CSV", "help": "the data set's questions"}
    run = cli.parse(__doc__, ("--input", source), ("--split", split), argv=argv)
    book = yaml.safe_load(LABELS.read_bytes())
    labels = book[run.args.split]
    with Path(run.args.input).expanduser().open(encoding="utf-8-sig", errors="replace", newline="") as file:
        questions = dict(enumerate(row.get("Question") or "" for row in csv.DictReader(file, delimiter=";")))
    if not all(noun in questions.get(label["row"], "") for label in labels for noun in label["nouns"]):
        raise UserError(f"{run.args.input} is not what was labelled. Give dataset.csv as it was published.")

    # The games are played again as they were, and a shipped agent adds its scenes and probabilities.
    from agent import Agent

    agent = Agent.pretrained(settings=["alfworld.candidates=wide", *run.args.settings])
    moves = {game["task"]: game["actions"].split(", ") for game in book["games"]}

    def act(episodes: list[play.Episode]) -> list[str]:
        agent.best_actions(episodes)
        return [moves[episode.task][episode.now["t"]] for episode in episodes]

    out = Path(run.args.out or f"runs/studies/people-{run.args.split}").expanduser()
    games = [game.steps for game in collect.played([make_env(run.cfg)], moves, act, out / "frames")]

    writer = stream.Stream(run.cfg)
    rows = []
    with sandbox.Sandbox(run.cfg) as box:
        for label in progress("questions", None, "question", over=labels):
            question = questions[label["row"]]
            for theirs, ours in label["nouns"].items():
                question = question.replace(theirs, ours)
            answer = writer.answer(box, games[label["game"]], question)
            rows.append(label | {"program": answer.program, "said": answer.text, "verdict": verdict(label, answer)})

    answerable = [row["verdict"] for row in rows if row["answer"] is not None]
    metrics = {
        "right, of those that a run can answer": stats.share(answerable.count("right"), len(answerable)),
        "confidently wrong, of all": stats.share(sum(row["verdict"] == "wrong" for row in rows), len(rows)),
    }
    records.write(out / "answers.jsonl", rows)
    records.write_json(out / "metrics.json", metrics | {"coder": writer.llm.about, "stream.sure": run.cfg.stream.sure})
    say("\n".join(f"{name}: {share}" for name, share in metrics.items()) + f"\nEvery answer is in {out}")


if __name__ == "__main__":
    main()
