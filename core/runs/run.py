"""The command line that every script shares, and the run folder, which never mixes two configs."""

import argparse
import glob
import hashlib
import json
import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import yaml
from filelock import FileLock, Timeout
from tqdm import tqdm

from core.runs import config
from core.runs import records
from core.errors import UserError, explain
from core.runs.shards import RANK, barrier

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


@dataclass(frozen=True)
class Stage:
    """What a script tells the run folder about its work."""

    name: str
    settings: Sequence[str]  # the keys and sections that shape it
    outputs: Sequence[str]  # what it writes, then what later stages make from that; a name may have a *
    grows: str = ""  # a key that may be raised, to go on from where the stage got to
    beside: Sequence[str] = ()  # other files that it writes


def left_by(folder: Path, stage: str) -> list[str]:
    """The work of `stage` and of those after it. With none, as after an early failure, its settings bind nobody."""
    entry = records.read_json(folder / "run.json").get("stages", {}).get(stage, {})
    found = []
    for name in entry.get("outputs") or config.stored("outputs")[stage]:
        pieces = {piece.parent for piece in folder.glob(f"{name}.parts/*") if piece.stat().st_size}
        found += sorted([*pieces, *folder.glob(name), *folder.glob(f"{name}_state.pt")])
    return [path.name for path in found]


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
    """A key that only one side has is no difference."""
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
        parser.add_argument("--preset", help="quick (the default), photos or paper")
        parser.add_argument("--config", metavar="FILE", help="YAML to lay over the defaults")
        parser.add_argument("--env", help="alfworld (the default), r2r, or FILE.py:Class")
        parser.add_argument("--out", metavar="DIR", help="default: in runs/<env>")
        for flag, spec in ((option, OPTIONS[option]) if isinstance(option, str) else option for option in options):
            parser.add_argument(flag, **spec)
        parser.add_argument("settings", nargs="*", metavar="key=value", help="any key of config.yaml or configs/")
        absent = argparse.Namespace(input=None, goal=None, trajectories=None)
        self.args = args = parser.parse_intermixed_args(argv, absent)
        if re.fullmatch(r"[\w.]+=.*", getattr(args, "question", None) or ""):  # no question, and a setting in its place
            args.settings.insert(0, args.question)
            args.question = None
        overrides = [*args.settings, f"env={args.env}"] if args.env else args.settings
        self.input = Path(args.input).expanduser() if args.input else None
        if self.input and not self.input.exists():
            raise UserError(f"there is no file or folder {self.input}. Check the path after --input.")
        self.on_images = bool(self.input and records.is_images(self.input))

        self.typed = set(config.typed(args.config, overrides, part))  # those given, less the preset's
        names_a_model = self.typed & {"vlm.name", "vlm.url", "reasoner.name", "reasoner.url"}
        for_photos = self.on_images and not args.preset and not names_a_model
        if self.on_images and "alfworld.view" not in self.typed:
            overrides = [*overrides, "alfworld.view=sketch"]  # the picture view's models and threshold suit only it
        args.preset = "photos" if for_photos else args.preset or "quick"
        self.cfg, self.given = config.load(args.preset, args.config, overrides, part)
        if for_photos:  # the user asked for none of it, so a stored run's settings stand against it
            self.given = self.typed
        self.config_with = lambda more: config.load(args.preset, args.config, [*overrides, *more], part)[0]

        self.folder = Path("runs", Path(self.cfg.env.split(".py:")[0]).name)
        if self.input and self.on_images:  # somebody's photographs stay out of the training run
            self.folder = self._folder_for_images(self.input)
        self.home = self.folder
        self.folder = Path(args.out or self.home).expanduser()
        self.lock: FileLock | None = None
        self.reads: Path | None = None  # the file from which the next stage to begin is made
        self.adopted: list[str] = []  # to be announced
        self.settled: set[str] = set()  # keys that an earlier stage or an adapter has decided
        self.inherited: list[str] = []  # keys that shaped --input in another folder, and so bind this one too

    def _folder_for_images(self, source: Path) -> Path:
        """One that holds work on these images under these settings, or else a new one."""
        stem = source.absolute().stem
        wanted = self.cfg | {"input": fingerprint(records.image_files(source)), "goal": self.args.goal}
        for folder in sorted(Path("runs", "images").glob(f"{glob.escape(stem)}-*")):
            entries = self.recorded(folder)["stages"].values()
            if entries and not any(differences(entry["settings"], wanted) for entry in entries):
                return folder
        return Path("runs", "images", f"{stem}-{fingerprint([wanted])}")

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
        for name, entry in saved["stages"].items():
            entry["settings"] = config.as_stored(entry["settings"])
            entry["outputs"] = entry.get("outputs") or config.stored("outputs")[name]
        return saved

    def provenance(self, stage: str) -> dict[str, Any]:
        """The settings and package versions with which a stage was begun here."""
        entry = self.recorded(self.folder)["stages"][stage]
        return {"settings": entry["settings"], "versions": entry["versions"]}

    def adopt(self, settings: dict[str, Any], preset: str | None = None) -> list[str]:
        """Take over these settings, except those that the user gave. Returns where those differ.

        If they were made under this same `preset`, they also stand against what it says today.
        """
        fixed = self.typed if preset == self.args.preset else self.given
        setting = {key: self.cfg[key] for key in ("env", "alfworld.view")}  # each has defaults of its own
        stored = {key: settings[key] for key in setting if key in settings and key not in fixed}
        if setting | stored != setting:
            before = self.config_with(f"{key}={value}" for key, value in setting.items())
            after = self.config_with(f"{key}={value}" for key, value in (setting | stored).items())
            for key, value in after.items():
                if value != before[key] and key not in (*setting, *self.settled):
                    self.cfg[key] = value
        for key, value in settings.items():
            if key in self.cfg and key not in fixed and self.cfg[key] != value:
                self.cfg[key] = value
                self.adopted.append(f"{key}={value!r:.40}")
        self.settled |= settings.keys()
        return differences(settings, self.cfg)

    def follow(self, last: str, free: Sequence[str] = ()) -> None:
        """Go on with the settings, but for `free`, that made the file `last` (or --input) and those before it."""
        folder = self.input.parent if self.input else self.folder
        name = self.input.name if self.input else last
        card = records.read_json(folder / "prism.json") if self.input else {}
        if view := card.get("settings", {}).get("alfworld.view"):  # shipped scenes, which lie beside their adapter
            self.adopt({"alfworld.view": view})
            self.inherited.append("alfworld.view")
        for stage, entry in self.recorded(folder)["stages"].items():
            if name in entry["outputs"] and left_by(folder, stage):
                settings = {key: value for key, value in entry["settings"].items() if key not in free}
                self.refuse(folder, stage, self.adopt(settings, entry.get("preset")))
                if self.input:
                    self.inherited += entry["settings"]
                source = folder / entry.get("reads", "")
                if source.is_file() and fingerprint([source]) != entry["settings"]["input"]:
                    raise UserError(
                        f"{source} has changed since the {stage} stage read it. Put it back, or delete what was made "
                        f"from it: {', '.join(left_by(folder, stage))}."
                    )

    def resume(self, stage: Stage) -> None:
        """If `stage` was begun here, go on with its settings, whatever the defaults are now. Call it early."""
        entry = self.recorded(self.folder)["stages"].get(stage.name)
        if entry and left_by(self.folder, stage.name):
            open_to_it = {key: value for key, value in entry["settings"].items() if key not in self.settled}
            self.adopt(open_to_it, entry.get("preset"))  # `begin` refuses what still differs

    def refuse(self, folder: Path, stage: str, changes: list[str]) -> None:
        if changes:
            raise UserError(
                f"{folder} holds a {stage} stage that was run otherwise: {'; '.join(changes)}. Use the same settings, "
                f"start afresh in another folder with --out DIR, or delete its {', '.join(left_by(folder, stage))}."
            )

    def begin(self, stage: Stage, **inputs: Any) -> None:
        """Claim the folder for `stage` with these settings and inputs, or refuse if it was begun with others."""
        self._claim()
        saved = self.recorded(self.folder)
        settings = self.cfg.only(*self.inherited, *stage.settings) | inputs
        barrier()
        entry = saved["stages"].get(stage.name)
        if not entry:
            self._refuse_to_replace(stage.outputs[0], *stage.beside)
        if entry and left_by(self.folder, stage.name):
            then = entry["settings"]
            has_grown = stage.grows in self.typed and settings[stage.grows] > then[stage.grows]
            if has_grown:
                entry.setdefault("grown_from", then[stage.grows])
                then[stage.grows] = settings[stage.grows]
            self.refuse(self.folder, stage.name, differences(then, settings))
            if has_grown:
                self._record(saved)
        else:
            versions = {"python": sys.version.split()[0]} | {name: metadata.version(name) for name in PACKAGES}
            about = {"outputs": list(stage.outputs), "preset": self.args.preset}
            if self.reads and self.reads.parent.resolve() == self.folder.resolve() and not self.on_images:
                about["reads"] = self.reads.name
            saved["stages"][stage.name] = {"settings": settings, "versions": versions} | about
            self._record(saved)
        self.reads = None
        barrier()
        if self.adopted:
            say(f"Taken over from the stored run or adapter: {' '.join(self.adopted)}")
            self.adopted = []

    def _refuse_to_replace(self, *names: str) -> None:
        for path in (self.folder / name for name in names):
            if path.exists():
                raise UserError(f"a run would replace {path}, which no run wrote. Move it, or use another --out.")

    def _claim(self) -> None:
        if not (self.folder / "run.json").exists():
            self._refuse_to_replace("config.yaml")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            if RANK == 0 and not self.lock:
                self.lock = FileLock(self.folder / ".lock")
                self.lock.acquire(blocking=False)
        except Timeout:
            raise UserError(f"another process is using {self.folder}. Wait for it, or use --out DIR.") from None
        except OSError as error:
            raise UserError(f"cannot write in {self.folder} ({error.strerror}). Use another --out DIR.") from None

    def _record(self, saved: dict[str, Any]) -> None:
        """run.json, and a config.yaml with what each stage used, unless the user has made that their own."""
        if RANK > 0:
            return
        records.write_json(self.folder / "run.json", saved)
        used = config.Config(self.cfg)
        for entry in saved["stages"].values():
            used.update({key: value for key, value in entry["settings"].items() if key in used})

        path = self.folder / "config.yaml"
        old = path.read_bytes() if path.exists() else _signed(b"")
        if old == _signed(old.partition(b"\n")[2]):
            with records.atomic(path) as file:
                file.write(_signed(yaml.safe_dump(used.nested(), sort_keys=False).encode()))


def _signed(text: bytes) -> bytes:
    """The first line tells whether the rest is still as a run wrote it."""
    digest = hashlib.sha256(text).hexdigest()[:12]
    return f"# Each stage updates this file, until you edit it. {digest}\n".encode() + text


