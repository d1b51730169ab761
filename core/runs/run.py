"""The run folder. It never mixes work that was made from other settings or inputs, or passes off old work as new."""

import argparse
import hashlib
import math
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from core.errors import UserError
from core.hashes import fingerprint
from core.runs import adapters, config, inputs, records
from core.runs.config import Settings, differences
from core.runs.console import say
from core.runs.shards import RANK, barrier
from core.runs.upgrade import FORMAT, upgraded

FILES = ".inputs.json"  # each stage's digests, which would swamp run.json
HASHES = ("games", "input", "weights", "start")  # the facts of a stage that stand for content


@dataclass(frozen=True)
class Stage:
    """What a script tells the run folder about its work."""

    name: str
    settings: Sequence[str]  # the keys and sections that shape it
    outputs: Sequence[str]  # what it writes, then what later stages make from that; a name may have a *
    grows: str = ""  # a key that may be raised, to go on from where the stage got to
    beside: Sequence[str] = ()  # other files that must not be there before it begins


def stages(folder: Path) -> dict[str, Any]:
    """The entry in run.json of each stage that was begun in `folder`."""
    saved = records.read_json(folder / "run.json") or {"format": FORMAT, "stages": {}}
    if saved.get("format") != FORMAT:
        raise UserError(f"{folder} has run format {saved.get('format')}, not {FORMAT}. Update PRISM to open it.")
    return {name: upgraded(entry, name, saved["stages"].values()) for name, entry in saved["stages"].items()}


def is_run(folder: Path) -> bool:
    """Other programs write a run.json too."""
    return (folder / "run.json").is_file() and b'"stages"' in (folder / "run.json").read_bytes()


def left_by(folder: Path, stage: str) -> list[str]:
    """The work of `stage` and of those after it. With none, as after an early failure, its entry binds nobody."""
    found = []
    for name in stages(folder).get(stage, {}).get("outputs", []):
        pieces = {piece.parent for piece in folder.glob(f"{name}.parts/*") if piece.stat().st_size}
        found += sorted([*pieces, *folder.glob(name), *folder.glob(f"{name}_state.pt")])
    return [path.name for path in found]


class Run:
    """A script's settings and its folder. `cfg` changes in place as stored settings are taken over."""

    def __init__(self, args: argparse.Namespace, layers: config.Layers) -> None:
        self.args = args
        self.layers = layers
        self.cfg = layers.resolve()
        self.input = Path(args.input).expanduser() if args.input else None
        if self.input and not self.input.exists():
            raise UserError(f"there is no file or folder {self.input}. Check the path after --input.")
        self.on_images = bool(self.input and records.is_images(self.input))

        self.home = Path("runs", Path(self.cfg.env.split(".py:")[0]).name)
        self.folder = Path(args.out or self.home).expanduser()

        self.lock: FileLock | None = None
        self.stored: Settings = {}  # taken over from earlier stages and adapters
        self.settled: set[str] = set()  # keys that those have decided, whether or not the user gave them too
        self.inherited: list[str] = []  # keys that shaped --input in another folder, and so bind this one too
        self.models: dict[str, Any] = {}  # by role: what made this stage's work, and the earlier stages'
        self.announced = layers.resolve()  # the settings that the user knows about
        self.has_begun = False

    def keep_input_apart(self) -> None:
        """With no --out, work on somebody's own pictures or steps stays out of the training run."""
        if self.input and not self.args.out and self.input.parent.resolve() != self.home.resolve():
            files = records.image_files(self.input) if self.on_images else [self.input]
            made_from = fingerprint([*files, self.args.goal, self.cfg.shaping(*config.SCENES)])
            self.folder = Path("runs", "images", f"{self.input.absolute().stem}-{made_from}")

    def source(self, *names: str) -> Path:
        """--input, or the first of these files that the run has."""
        for path in [self.input] if self.input else [self.folder / name for name in names]:
            if path.exists():
                return path
        raise UserError(f"there is no {self.folder / names[-1]}. Run the earlier stages first, or give --input PATH.")

    # Taking over stored settings

    def adopt(self, settings: Settings, preset: str = "") -> list[str]:
        """Take over these settings, except those that the user gave. Returns where those differ."""
        self.stored |= self.layers.adoptable(settings, preset)
        self.settled |= settings.keys()
        self.cfg.update(self.layers.resolve(self.stored))
        return differences(settings, self.cfg.shaping(*settings))

    def follow(self, last: str, free: Sequence[str] = ()) -> None:
        """Go on from the stages that made the file `last` (or --input), with their settings but for `free`."""
        folder = self.input.parent if self.input else self.folder
        name = self.input.name if self.input else last
        if self.input and (folder / adapters.CARD).exists():  # shipped scenes
            made_with = config.Config(adapters.made_with(folder)["settings"], env=self.cfg.env)
            self.inherited += made_with.shaping(*config.SCENES, "alfworld")
            self.adopt({key: made_with[key] for key in self.inherited})
        for stage, entry in stages(folder).items():
            if name not in entry["outputs"] or not left_by(folder, stage):
                continue
            settings = {key: value for key, value in entry["settings"].items() if key not in free}
            _refuse(folder, stage, self.adopt(settings, entry.get("preset", "")))
            self.inherited += entry["settings"] if self.input else []
            self.models |= entry["models"]
            self._check_inputs(folder, stage, entry)

    def _check_inputs(self, folder: Path, stage: str, entry: Settings) -> None:
        """Of an earlier stage, whose work is about to be built on."""
        files = _files(folder, stage, entry)
        now = inputs.digests((folder / path for path in files), folder)
        source = inputs.our_source(self.cfg.env) if entry.get("source") else {}
        changes = inputs.changed_files(files, now, folder) + differences(entry.get("source", {}), source)
        if not self.args.accept_changes:
            _refuse(folder, stage, changes, of_content=True)
        elif changes and folder == self.folder and RANK == 0:
            self._claim()
            entry |= {"source": source, "accepted": [*entry.get("accepted", []), *changes]}
            self._record(stages(folder) | {stage: entry}, {stage: now})

    def resume(self, stage: Stage) -> None:
        """If `stage` was begun here, go on with its settings, whatever the defaults are now. Call it early."""
        if not left_by(self.folder, stage.name):
            return
        entry = stages(self.folder)[stage.name]
        gone = [key for key in entry["settings"] if "." in key and key not in self.cfg]
        _refuse(self.folder, stage.name, [f"it had {key}, which CHANGELOG.md says is gone" for key in gone])
        open_to_it = {key: value for key, value in entry["settings"].items() if key not in self.settled}
        self.adopt(open_to_it, entry.get("preset", ""))  # `begin` refuses what still differs

    # Beginning a stage

    def begin(self, stage: Stage, files: Iterable[Path] = (), models: Settings | None = None, **facts: Any) -> None:
        """Claim the folder for `stage`, or refuse if its work there was made from anything else.

        `files` are all that it reads, `models` has what `loading.about` says of each, and `facts` count as settings.
        """
        self._claim()
        self.models |= models or {}
        now = {
            "settings": self.cfg.shaping(*self.inherited, *stage.settings) | facts,
            "layers": self.layers.names(self.cfg.env),
            "preset": self.layers.preset,
            "outputs": list(stage.outputs),
            "source": inputs.our_source(self.cfg.env) if "env" in stage.settings else {},
            "models": models or {},
            "versions": inputs.versions(),
        }
        digests = inputs.digests(files, self.folder)

        entries = stages(self.folder)
        if stage.name not in entries:
            self._refuse_to_replace(stage.outputs[0], *stage.beside)
        entry = self._continued(stage, entries[stage.name], now, digests) if left_by(self.folder, stage.name) else now
        barrier()
        if RANK == 0:
            if entry is now:
                self._set_aside(f"{stage.outputs[0]}.parts")
            self._record(entries | {stage.name: entry}, {stage.name: digests})
        barrier()
        self._announce(now)

    def _continued(self, stage: Stage, then: Settings, now: Settings, digests: inputs.Digests) -> Settings:
        """The entry with which stored work goes on. It is `now` if that work is only pieces, and they are stale."""
        if stage.grows in self.layers.typed and now["settings"][stage.grows] > then["settings"][stage.grows]:
            then.setdefault("grown_from", then["settings"][stage.grows])
            then["settings"][stage.grows] = now["settings"][stage.grows]
        asked = {key: value for key, value in now["settings"].items() if key not in HASHES}
        _refuse(self.folder, stage.name, differences(then["settings"], asked))

        is_recorded = stage.name in records.read_json(self.folder / FILES)
        since = (self.folder / FILES).stat().st_mtime if is_recorded else math.inf
        hashes = {key: now["settings"][key] for key in HASHES if key in now["settings"]}
        changes = inputs.changed_files(_files(self.folder, stage.name, then), digests, self.folder, since)
        changes += differences(then["settings"], hashes)
        changes += differences(then.get("source", {}), now["source"])
        changes += differences(inputs.revisions(then["models"]), inputs.revisions(now["models"]))
        if changes and self.args.accept_changes:
            then["accepted"] = [*then.get("accepted", []), *changes]
            then["settings"] |= hashes
        elif changes and left_by(self.folder, stage.name) == [f"{stage.outputs[0]}.parts"]:
            say(f"The unfinished {stage.name} stage starts again, because {'; '.join(changes)}.")
            return now
        else:
            _refuse(self.folder, stage.name, changes, of_content=True)
        if then.get("unchecked"):
            say(f"warning: the {stage.name} stage here was begun with no record of its files, which may have changed.")

        before = {key: then[key] for key in ("models", "versions")}
        is_finished = (self.folder / stage.outputs[0]).is_file()
        if before == {key: now[key] for key in before} or (is_finished and not changes):
            return then | {"source": now["source"]}
        earlier = [*then.get("earlier", []), before]
        return then | {key: now[key] for key in ("source", *before)} | {"earlier": earlier}

    def provenance(self, stage: Stage) -> dict[str, Any]:
        """What made a stage's work here. `earlier` has the models and versions from before each change of them."""
        entry = stages(self.folder)[stage.name]
        keys = ("settings", "layers", "models", "versions", "earlier", "accepted", "unchecked")
        return {key: entry[key] for key in keys if key in entry}

    def _announce(self, entry: Settings) -> None:
        if entry["layers"] and not self.has_begun:
            say(f"Settings: {' + '.join(['config.yaml', *entry['layers']])}")
        used = self.cfg.shaping(*self.stored)
        if taken := [f"{key}={value!r:.40}" for key, value in used.items() if value != self.announced[key]]:
            say(f"Taken over from the stored run or adapter: {' '.join(taken)}")
        for role, about in entry["models"].items():
            if "served" in about:
                say(f"{role}: {about['served']}, at {self.cfg[f'{role}.url']}")
            else:
                packing = f", packed in {about['packed']}" if about["packed"] not in (None, "", about["dtype"]) else ""
                say(f"{role}: {about['name']}, on the {about['device']} in {about['dtype']}{packing}")
        self.announced.update(self.cfg)
        self.has_begun = True

    # The folder's own files

    def _refuse_to_replace(self, *names: str) -> None:
        for path in (self.folder / name for name in names):
            if path.exists():
                raise UserError(f"{path} is there already, and not from this stage. Move it, or use another --out.")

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

    def _set_aside(self, name: str) -> None:
        if any(piece.stat().st_size for piece in self.folder.glob(f"{name}/*")):
            shutil.rmtree(self.folder / f"{name}.stale", ignore_errors=True)
            (self.folder / name).rename(self.folder / f"{name}.stale")

    def _record(self, entries: dict[str, Any], digests: dict[str, inputs.Digests]) -> None:
        """run.json, and a config.yaml with what each stage used, unless the user has made that their own."""
        records.write_json(self.folder / "run.json", {"format": FORMAT, "stages": entries})
        records.write_json(self.folder / FILES, records.read_json(self.folder / FILES) | digests)
        used = config.Config(self.cfg)
        for entry in entries.values():
            used.update({key: value for key, value in entry["settings"].items() if key in used})

        path = self.folder / "config.yaml"
        old = path.read_bytes() if path.exists() else _signed(b"")
        if old == _signed(old.partition(b"\n")[2]):
            with records.atomic(path) as file:
                file.write(_signed(used.as_yaml().encode()))


def _files(folder: Path, stage: str, entry: Settings) -> inputs.Digests:
    return dict(records.read_json(folder / FILES).get(stage) or entry.get("files", {}))


def _refuse(folder: Path, stage: str, changes: list[str], of_content: bool = False) -> None:
    if changes:
        undo = "Undo that, add --accept-changes if it alters nothing" if of_content else "Use the same settings"
        raise UserError(
            f"{folder} holds a {stage} stage that was run otherwise: {'; '.join(changes)}. {undo}, start afresh in "
            f"another folder with --out DIR, or delete its {', '.join(left_by(folder, stage))}."
        )


def _signed(text: bytes) -> bytes:
    """The first line tells whether the rest is still as a run wrote it."""
    return f"{config.RUN_HEADER} {hashlib.sha256(text).hexdigest()[:12]}\n".encode() + text
