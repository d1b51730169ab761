"""The command line that every script shares, and the run folder, which never mixes two configs."""

import argparse
import hashlib
import json
import sys
from collections.abc import Iterable, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from tqdm import tqdm

from core import config, records
from core.errors import UserError, explain
from core.shards import RANK, barrier

FORMAT = 1
PACKAGES = ("torch", "transformers", "peft", "alfworld", "textworld", "pillow")
OPTIONS: dict[str, dict[str, Any]] = {
    "--input": {"metavar": "PATH", "help": "read this in place of the previous stage's file"},
    "--goal": {"metavar": "TEXT", "help": "the goal of every step or image"},
    "--agent": {"choices": ("policy", "expert", "random"), "default": "policy"},
    "--adapter": {
        "metavar": "DIR",
        "help": "default: the run's ppo/ or bc/, else the shipped one; `none` is untrained",
    },
    "--split": {"help": "default: the environment's evaluation split"},
    "--trajectories": {"metavar": "FILE", "help": "score this file, in R2R's leaderboard format, and play nothing"},
    "--limit": {"type": int, "metavar": "N", "help": "a seeded sample of N games, spread over task types"},
}

# The settings that shape each stage's output. The others (device, batch, cache, URLs) may change at any time.
RULES = ("games", "view", "thor_size", "candidates", "max_steps", "expert", "skip_idle")
R2R_RULES = ("r2r.views", "r2r.turn", "r2r.fov", "r2r.size", "r2r.max_steps")
GAMES = ("env", "env_args", "data_seed", *(f"alfworld.{key}" for key in RULES), *R2R_RULES)
SEEING = ("vlm.name", "vlm.dtype", "describe.prompt", "describe.tokens", "describe.drop_repeats")
SCENES = (*SEEING, "describe", "perception", "reasoner.name", "reasoner.dtype", "dqa", "questions")
MODEL = ("name", "dtype", "lora_rank", "lora_alpha", "lora_targets")
POLICY = tuple(f"policy.{key}" for key in (*MODEL, "prompt", "history", "memory", "done", "max_tokens"))
STAGES = {  # in order: what each writes, and those settings
    "collect": ("demos.jsonl", (*GAMES, "collect")),
    "perceive": ("described.jsonl", SEEING),
    "dqa": ("scenes.jsonl", SCENES),
    "bc": ("bc", (*POLICY, "seed", "bc")),
    "ppo": ("ppo", (*GAMES, *SCENES, *POLICY, "seed", "ppo")),
    "evaluate": ("metrics.json", (*GAMES, *SCENES, *POLICY, "seed", "eval")),
    "quest": ("quest.jsonl", (*GAMES, "quest")),
    "eqa": (
        "metrics.json",
        (*SEEING, "data_seed", "coder.name", "coder.dtype", "stream", "sandbox", "baselines", "eqa"),
    ),
}
OUTPUTS = [output for output, _ in STAGES.values()]


def left_by(folder: Path, stage: str) -> list[str]:
    """The work of `stage` and of those after it. With none, as after an early failure, its settings bind nobody."""
    names = OUTPUTS[list(STAGES).index(stage) :]
    pieces = [f"{name}.parts" for name in names if any(p.stat().st_size for p in folder.glob(f"{name}.parts/*"))]
    for output, pattern in {"bc": "round*.jsonl*", "quest.jsonl": "trajectories.jsonl*"}.items():  # their own games
        pieces += [path.name for path in sorted(folder.glob(pattern)) if output in names]
    return pieces + [file for name in names for file in (name, f"{name}_state.pt") if (folder / file).exists()]


def say(message: str) -> None:
    if RANK == 0:
        tqdm.write(message)
        sys.stdout.flush()


def progress(name: str, total: int | None, unit: str, done: int = 0, leave: bool = True, over: Any = None) -> Any:
    return tqdm(over, desc=name, total=total, initial=done, unit=unit, leave=leave, disable=RANK > 0, smoothing=0)


def fingerprint(things: Iterable[Any]) -> str:
    """A short hash of files (by content) and other values."""
    digest = hashlib.sha256()
    for thing in things:
        if isinstance(thing, Path):
            with thing.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(json.dumps(thing).encode())
    return digest.hexdigest()[:12]


def differences(then: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """A key that only one side has is no difference, so that a later release can add settings."""
    return [f"{k} was {then[k]!r:.60} and is now {now[k]!r:.60}" for k in then if k in now and then[k] != now[k]]


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> Any:
        raise UserError(f"{message}. See --help.")


class Run:
    def __init__(
        self,
        doc: str | None,
        *options: str | tuple[str, dict[str, Any]],
        argv: Sequence[str] | None = None,
        part: str = "",
    ) -> None:
        if argv is None:  # a real command line
            sys.excepthook = explain
            getattr(sys.stdout, "reconfigure", dict)(errors="backslashreplace")
        parser = Parser(description=doc, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False)
        parser.add_argument("--preset", default="quick", help="quick (the default) or paper")
        parser.add_argument("--config", metavar="FILE", help="YAML to lay over config.yaml")
        parser.add_argument("--env", help="alfworld (the default), r2r, or FILE.py:Class")
        parser.add_argument("--out", metavar="DIR", help="default: in runs/<env>")
        for flag, spec in ((option, OPTIONS[option]) if isinstance(option, str) else option for option in options):
            parser.add_argument(flag, **spec)
        parser.add_argument("settings", nargs="*", metavar="key=value", help="any key of config.yaml")
        self.args = args = parser.parse_intermixed_args(
            argv, argparse.Namespace(input=None, goal=None, trajectories=None)
        )
        overrides = args.settings + [f"env={args.env}"] * bool(args.env)
        self.cfg, self.given = config.load(args.preset, args.config, overrides, part)
        self.input = Path(args.input).expanduser() if args.input else None
        if self.input and not self.input.exists():
            raise UserError(f"there is no file or folder {self.input}. Check the path after --input.")
        self.on_images = bool(self.input and records.is_images(self.input))

        self.folder = Path("runs", Path(self.cfg.env.split(".py:")[0]).name)
        if self.input and self.on_images:  # somebody's photographs stay out of the training run
            name = fingerprint([self.cfg, args.goal, *records.image_files(self.input)])
            self.folder = Path("runs", "images", f"{self.input.absolute().stem}-{name}")
        self.home, self.folder = self.folder, Path(args.out or self.folder).expanduser()
        self.lock: FileLock | None = None
        self.adopted: list[str] = []
        self.inherited: list[str] = []  # keys that shaped --input in another folder, and so bind this one too

    def source(self, *names: str) -> Path:
        """--input, or the first of these files that the run has."""
        for path in [self.input] if self.input else [self.folder / name for name in names]:
            if path.exists():
                return path
        raise UserError(f"there is no {self.folder / names[-1]}. Run the earlier stages first, or give --input PATH.")

    def recorded(self, folder: Path) -> dict[str, Any]:
        saved = records.read_json(folder / "run.json") or {"format": FORMAT, "stages": {}}
        if saved.get("format") != FORMAT:
            raise UserError(f"{folder} has run format {saved.get('format')}, not {FORMAT}. Update PRISM to open it.")
        return saved

    def adopt(self, settings: dict[str, Any]) -> list[str]:
        """Take over these settings, except those that the user gave. Returns where those differ."""
        taken = {k: v for k, v in settings.items() if k in self.cfg and k not in self.given and self.cfg[k] != v}
        self.cfg.update(taken)
        self.adopted += [f"{key}={value!r:.40}" for key, value in taken.items()]
        return differences(settings, self.cfg)

    def follow(self, last: str, free: Sequence[str] = ()) -> None:
        """Go on with the settings, but for `free`, that made the file `last` (or --input) and those before it."""
        folder, name = (self.input.parent, self.input.name) if self.input else (self.folder, last)
        for stage, saved in self.recorded(folder)["stages"].items():
            if name in OUTPUTS[list(STAGES).index(stage) :] and left_by(folder, stage):
                self.refuse(folder, stage, self.adopt({k: v for k, v in saved["settings"].items() if k not in free}))
                self.inherited += saved["settings"] if self.input else []

    def refuse(self, folder: Path, stage: str, changes: list[str]) -> None:
        if changes:
            raise UserError(
                f"{folder} holds a {stage} stage that was run otherwise: {'; '.join(changes)}. Use the same settings, "
                f"start afresh in another folder with --out DIR, or delete its {', '.join(left_by(folder, stage))}."
            )

    def begin(self, stage: str, **inputs: Any) -> None:
        """Claim the folder for `stage` with these settings and inputs, or refuse if it was begun with others."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if RANK == 0 and not self.lock:
                self.lock = FileLock(self.folder / ".lock")
                self.lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"another process is using {self.folder}. Wait for it, or use --out DIR.") from None
        except OSError as error:
            raise UserError(f"cannot write in {self.folder} ({error.strerror}). Use another --out DIR.") from None
        saved, settings = self.recorded(self.folder), self.cfg.only(*self.inherited, *STAGES[stage][1]) | inputs
        barrier()
        if stage in saved["stages"] and left_by(self.folder, stage):
            self.refuse(self.folder, stage, differences(saved["stages"][stage]["settings"], settings))
        elif RANK == 0:
            versions = {"python": sys.version.split()[0]} | {name: metadata.version(name) for name in PACKAGES}
            saved["stages"][stage] = {"settings": settings, "versions": versions}
            records.write_json(self.folder / "run.json", saved)
            used = {k: v for each in saved["stages"].values() for k, v in each["settings"].items() if k in self.cfg}
            with records.atomic(self.folder / "config.yaml") as file:
                file.write(yaml.safe_dump(config.Config(self.cfg | used).nested(), sort_keys=False).encode())
        barrier()
        if self.adopted:
            say(f"Taken over from the earlier stages: {' '.join(self.adopted)}")
            self.adopted = []
