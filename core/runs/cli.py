"""The command line that every script shares."""

import argparse
import re
import sys
from collections.abc import Sequence
from typing import Any

from core.errors import UserError, explain
from core.runs import config
from core.runs.run import Run

OPTIONS: dict[str, dict[str, Any]] = {
    "--input": {"metavar": "PATH", "help": "read this in place of the previous stage's file"},
    "--goal": {"metavar": "TEXT", "help": "the goal of every step or image"},
    "--agent": {"choices": ("policy", "expert", "random"), "default": "policy"},
    "--adapter": {
        "metavar": "DIR",
        "help": "a folder or a hub id. Default: the run's ppo/ or bc/, else the shipped one; `none` is untrained",
    },
    "--split": {"help": "default: the environment's evaluation split"},
    "--trajectories": {"metavar": "FILE", "help": "score this file, in R2R's leaderboard format, and play nothing"},
    "--limit": {"type": int, "metavar": "N", "help": "a seeded sample of N games, spread over task types"},
}


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        raise UserError(f"{message}. See --help.")


def parse(doc: str | None, *options: str | tuple[str, dict[str, Any]], argv: Sequence[str] | None = None) -> Run:
    """Each of `options` is a key of OPTIONS, or a flag with its arguments for argparse."""
    if argv is None:  # a real command line
        argv = sys.argv[1:]
        sys.excepthook = explain
        getattr(sys.stdout, "reconfigure", dict)(errors="backslashreplace")

    parser = Parser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
    parser.add_argument("--env", help="alfworld (the default), r2r, or FILE.py:Class")
    parser.add_argument("--preset", default="quick", help=" | ".join(config.presets()))
    parser.add_argument("--config", default="", metavar="FILE", help="YAML to lay over config.yaml")
    parser.add_argument("--show-config", action="store_true", help="print the settings, and exit")
    parser.add_argument("--out", metavar="DIR", help="default: in runs/<env>")
    parser.add_argument("--accept-changes", action="store_true", help="reuse stored work whose inputs have changed")
    for flag, spec in ((option, OPTIONS[option]) if isinstance(option, str) else option for option in options):
        added = parser.add_argument(flag, **spec)
        added.required &= "--show-config" not in argv
    parser.add_argument("settings", nargs="*", metavar="key=value", help="any key of config.yaml")

    args = parser.parse_intermixed_args(argv, argparse.Namespace(input=None, goal=None))
    if getattr(args, "limit", None) is not None and args.limit < 1:
        raise UserError(f"--limit is {args.limit}. Give 1 or more.")
    if re.fullmatch(r"[\w.]+=.*", getattr(args, "question", None) or ""):  # no question, and a setting in its place
        args.settings.insert(0, args.question)
        args.question = None
    overrides = [*args.settings, f"env={args.env}"] if args.env else args.settings
    layers = config.Layers(overrides, args.preset, args.config)
    if args.show_config:
        print(layers.resolve().as_yaml(), end="")
        sys.exit()
    return Run(args, layers)
