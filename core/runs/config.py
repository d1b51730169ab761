"""Settings: config.yaml, then another environment's file and a preset, then --config, then key=value.

To add one, give it a line in config.yaml, whose value sets its type, and a field in that stage's `Settings`. If it
changes results, add its old behaviour to `ADDED` in upgrade.py, for stored runs. Every value is checked here, once.
"""

import dataclasses
import difflib
import functools
import math
import os
import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

import yaml

from core import ROOT
from core.errors import UserError
from core.models import hub
from core.runs.upgrade import upgraded

T = TypeVar("T")
Settings = dict[str, Any]  # by dotted key

ENVS = ("alfworld", "r2r")
RUN_HEADER = "# Each stage updates this file, until you edit it."  # the config.yaml of a run folder

# Keys and sections, by what they shape.
GAMES = ("env", "env_args", "data_seed", *ENVS)
SEEING = ("vlm", "describe")
SCENES = (*SEEING, "perception", "reasoner", "dqa", "questions")
# These shape no result, so they may change at any time. Only the user sets them: no stored file does.
FREE = re.compile(
    r"device|batch|cache|tensorboard|served\..*|.*\.(url|key_env)|policy\.(batch|checkpointing)"
    r"|alfworld\.thor_(build|timeout)|r2r\.(data|skyboxes)"
)

USES_LLM = ("dqa", "fixed_questions", "oracle_questions", "oracle_qa")  # the values of `perception` that do
DESCRIBES = (*USES_LLM, "raw")  # those that start from the goal-free description
USES_VLM = (*DESCRIBES, "goal_aware")
CHOICES = {
    "device": ("auto", "cuda", "mps", "cpu"),
    "perception": (*USES_VLM, "pixels", "blind", "oracle"),
    "dqa.merge": ("llm", "concat", "qa_only"),
    "dqa.answers": ("text", "odds"),
    "r2r.views": ("auto", "skybox", "captions"),
    "alfworld.view": ("sketch", "pictures", "thor"),
    "alfworld.games": ("auto", "official", "generated"),
    "alfworld.expert": ("orderly", "stock"),
    "alfworld.candidates": ("wide", "open", "admissible"),
    "alfworld.goals": ("template", "human", "every_human"),
    "eqa.wording": ("question", "reworded"),
    "bc.schedule": ("one_cycle", "constant"),
    "policy.scoring": ("sum", "stems", "initials", "relative"),
    "ppo.advantage": ("critic", "state"),
    "ppo.keep": ("best", "last"),
} | {f"{role}.dtype": ("auto", "float32", "bfloat16", "4bit") for role in ("vlm", "reasoner", "policy", "coder")}
SLOTS = {
    "describe.goal_prompt": ("goal",),
    "dqa.ask_prompt": ("description", "goal", "budget"),
    "dqa.answer_prompt": ("question", "description"),
    "dqa.where_prompt": ("question", "thing"),
    "dqa.merge_prompt": ("description", "qa"),
    "stream.system": ("api",),
    "stream.prompt": ("question",),
    "stream.repair_prompt": ("program", "error"),
    "baselines.text_prompt": ("history", "question", "form"),
    "baselines.video_prompt": ("question", "form"),
    "policy.prompt": ("goal", "history", "scene", "tally"),
    "policy.past": ("scene", "action"),
    "policy.view": ("name", "scene"),
}
MAY_BE_NULL = {"cache": str, "collect.games": int}  # with the type that they have otherwise
MAY_BE_NEGATIVE = ("dqa.threshold",)
ABOVE_ZERO = re.compile(
    r"(.*[._])?(batch|tokens|epochs|repeats|lr|norm|timeout|size|frames|rank|alpha)|sandbox\..*|quest\..*|collect\.games"
    r"|vlm\.tiles|served\.concurrency|(alfworld|r2r)\.(max_steps|turn|fov)|policy\.done|bc\.(round_\w+|save_every)"
    r"|ppo\.(updates|episodes|plays|minibatch|clip|target_kl|certain|temperature)"
)
SHARES = ("alfworld.train_human", "alfworld.train_admissible", "collect.slips", "bc.thinned", "ppo.explore")
AT_MOST = dict.fromkeys(("ppo.gamma", "ppo.gae_lambda", "ppo.certain", *SHARES), 1) | {"vlm.tiles": 8}


class Config(dict[str, Any]):
    """A dict of dotted keys that also reads as attributes: cfg["bc.lr"] is cfg.bc.lr."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        section = {key.removeprefix(f"{name}."): value for key, value in self.items() if key.startswith(f"{name}.")}
        if not section:
            raise AttributeError(name)
        return Config(section)

    def shaping(self, *names: str) -> Settings:
        """Those of the named keys and sections that can change a result in this environment."""
        sections = set(names) - (set(ENVS) - {self.env})
        elsewhere = tuple(f"{env}." for env in ENVS if env != self.env)
        return {
            key: value
            for key, value in self.items()
            if (key in names or key.partition(".")[0] in sections) and not FREE.fullmatch(key)
            if not key.startswith(elsewhere)
        }

    def fill(self, kind: type[T], **more: Any) -> T:
        """The settings dataclass `kind`, from this section's keys of the same names."""
        names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
        return kind(**{key: value for key, value in self.items() if key in names} | more)

    def as_yaml(self) -> str:
        names = dict.fromkeys(key.partition(".")[0] for key in self)
        tree = {name: self[name] if name in self else dict(getattr(self, name)) for name in names}
        return yaml.safe_dump(tree, sort_keys=False, allow_unicode=True, width=120)


# The layers


class Layers:
    """What the user asked for."""

    def __init__(self, overrides: Iterable[str] = (), preset: str = "quick", file: str = "") -> None:
        if preset not in presets():
            raise UserError(f"there is no preset '{preset}'. Use {' or '.join(presets())}.")
        self.preset = preset
        self.file = file
        self.typed = checked((read(Path(file).expanduser()) if file else {}) | _from_command_line(overrides))
        self.given = checked(_ours(preset)) | self.typed

    def resolve(self, stored: Settings | None = None) -> Config:
        """`stored` are settings that a run folder or an adapter was made with. They go under what was typed."""
        chosen = self.given | (stored or {}) | self.typed
        env_file = self._env_file((defaults() | chosen)["env"])
        cfg = Config(defaults() | checked(_ours(env_file) if env_file else {}) | chosen)
        for key in [key for key in cfg if key.startswith("env_args.")]:
            cfg["env_args"] = cfg.env_args | {key.removeprefix("env_args."): cfg.pop(key)}
        for role in ("vlm", "reasoner"):
            cfg |= {key: value for key, value in checked(_tuned(cfg, role)).items() if key not in cfg}
        _check_prompts(cfg)
        _check_keys(cfg)
        return cfg

    def names(self, env: str) -> list[str]:
        """The files that are laid over config.yaml."""
        ours = [f"configs/{name}.yaml" for name in (self._env_file(env), self.preset) if name and _ours(name)]
        return [*ours, self.file] if self.file else ours

    def _env_file(self, env: str) -> str:
        return {"alfworld": "", "r2r": "r2r"}.get(env, "own_env")

    def adoptable(self, stored: Settings, preset: str = "") -> Settings:
        """What of a stored file's settings may be taken over: nothing that the user gave, or that is FREE.

        Nor what was tuned for a model that the user has replaced. If they were stored under this same `preset`, they
        stand against what it says today.
        """
        fixed = self.typed if preset == self.preset else self.given
        kept = {key: value for key, value in stored.items() if key in _kinds() and key not in fixed}
        for role in ("vlm", "reasoner"):
            name = stored.get(f"{role}.name", "")
            is_served = (defaults() | self.given)[f"{role}.url"]
            if fixed.get(f"{role}.name", name) != name or (is_served and hub.tuned(name).get("local")):
                kept = {key: value for key, value in kept.items() if key not in _of_any(role)}
        return checked({key: value for key, value in kept.items() if not FREE.fullmatch(key)})


def presets() -> list[str]:
    return sorted({path.stem for path in (ROOT / "configs").glob("*.yaml")} - {"models", "own_env", *ENVS})


def load(*overrides: str, preset: str = "quick", file: str = "") -> Config:
    return Layers(overrides, preset, file).resolve()


def differences(then: Settings, now: Settings) -> list[str]:
    """A key that only one side has is no difference."""
    return [f"{k} was {then[k]!r:.60} and is now {now[k]!r:.60}" for k in then if k in now and then[k] != now[k]]


@functools.cache
def defaults() -> Settings:
    return checked(read(ROOT / "config.yaml"))


@functools.cache
def _ours(name: str) -> Settings:
    return read(ROOT / "configs" / f"{name}.yaml")


def _of_any(role: str) -> Settings:
    return {f"dqa.{key}": value for key, value in hub.known()["any"][role].items()}


def _tuned(cfg: Config, role: str) -> Settings:
    entry = hub.tuned(cfg[f"{role}.name"])
    own = {} if cfg[f"{role}.url"] and entry.get("local") else entry.get(role, {})
    return {key: own.get(key.removeprefix("dqa."), value) for key, value in _of_any(role).items()}


# Reading YAML


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """pyyaml keeps the last of two equal keys, so a section given twice would silently lose settings."""
        names = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in names[:number]:
                raise yaml.MarkedYAMLError(problem=f"it gives '{key.value}' again", problem_mark=key.start_mark)
        return super().construct_mapping(node, deep)


# As in YAML 1.2, 1e-3 is a number, and a date is text.
_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), None)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: str(node.value))


def read(path: Path) -> Settings:
    try:
        text = path.read_bytes()
    except OSError as error:
        raise UserError(f"cannot read the config {path} ({error.strerror}). Check the path after --config.") from None
    tree = _parse(text, str(path)) or {}
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a set of `key: value` lines. Lay it out like config.yaml.")
    is_of_a_run = (path.parent / "run.json").exists() and path.name == "config.yaml"
    if is_of_a_run and text.startswith(RUN_HEADER.encode()):
        return upgraded({"settings": _flatten(tree)})["settings"]
    return _flatten(tree)


def _from_command_line(overrides: Iterable[str]) -> Settings:
    given = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UserError(f"'{override}' is neither an option nor a setting. Write a setting as key=value.")
        is_text = _kinds().get(key) is str and not (text == "null" and _may_be_null(key))
        given[key] = text if is_text else _parse(text, f"the value of {key}")
    return given


def _parse(text: str | bytes, where: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        raise UserError(f"{where}{line} is not valid YAML ({getattr(error, 'problem', error)}). Mend it.") from None


def _flatten(tree: dict[Any, Any], prefix: str = "") -> Settings:
    flat: Settings = {}
    for key, value in tree.items():
        is_section = isinstance(value, dict) and key != "env_args"
        flat |= _flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


# Checking


@functools.cache
def _kinds() -> dict[str, type]:
    values = read(ROOT / "config.yaml") | _of_any("vlm") | _of_any("reasoner")
    return {key: str if value is None else type(value) for key, value in values.items()} | MAY_BE_NULL


def _may_be_null(key: str) -> bool:
    return key in MAY_BE_NULL or bool(re.search(r"\.(url|file|data|skyboxes|thor_build)$", key))


def checked(settings: Settings) -> Settings:
    return {key: value if key.startswith("env_args.") else _checked(key, value) for key, value in settings.items()}


def _checked(key: str, value: Any) -> Any:
    kinds = _kinds()
    if any(known.startswith(f"{key}.") for known in kinds):
        raise UserError(f"{key} is a section, and has no value of its own. Give its keys, or remove it.")
    if key not in kinds:
        same_end = [known for known in kinds if known.endswith(f".{key}")]
        nearest = (same_end or difflib.get_close_matches(key, kinds, 1, cutoff=0))[0]
        section = [known.partition(".")[2] for known in kinds if known.startswith(f"{key.partition('.')[0]}.")]
        listed = f"That section has {', '.join(section)}" if section else "--show-config lists them all"
        raise UserError(
            f"there is no setting '{key}'. Did you mean '{nearest}'? {listed}. CHANGELOG.md has those that are gone."
        )
    if value is None and _may_be_null(key):
        return None
    kind: Any = kinds[key]
    if kind is float and type(value) is int:
        value = float(value)
    if type(value) is not kind:
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text", list: "a [list]"}
        raise UserError(f"{key} is {value!r}. Give {wanted.get(kind, 'a {mapping}')}.")
    if kind in (int, float):
        _check_number(key, value)
    if kind is list and not key.endswith("examples") and not all(isinstance(item, str) for item in value):
        raise UserError(f"{key} is {value!r}. Give a [list] of text.")
    if key in CHOICES and value not in CHOICES[key]:
        raise UserError(f"{key} is '{value}'. Use one of {', '.join(CHOICES[key])}.")
    if key.endswith(".url") and not re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d+)?(/[^@?#\s]*)?", value):
        raise UserError(f"{key} must look like http://HOST:PORT/v1, with no key in it. A key goes in $PRISM_API_KEY.")
    if key.endswith(".key_env") and not re.fullmatch(r"[A-Za-z_]\w*", value):
        raise UserError(f"{key} is the name of an environment variable, and not the key. Put the key in a variable.")
    return value


def _check_number(key: str, value: float) -> None:
    if not -math.inf < value < math.inf:
        raise UserError(f"{key} is {value}. Give a finite number.")
    if value <= 0 and ABOVE_ZERO.fullmatch(key):
        raise UserError(f"{key} is {value}. Give a number above 0.")
    if value < 0 and key not in MAY_BE_NEGATIVE:
        raise UserError(f"{key} is {value}. Give 0 or more.")
    if value > AT_MOST.get(key, math.inf):
        raise UserError(f"{key} is {value}. Give {AT_MOST[key]} or less.")


def _check_prompts(cfg: Config) -> None:
    for key, slots in SLOTS.items():
        try:
            cfg[key].format(**dict.fromkeys(slots, ""))
        except (KeyError, IndexError, ValueError, AttributeError):
            names = ", ".join(f"{{{slot}}}" for slot in slots)
            raise UserError(f"{key} has an unknown slot. Use only {names}, and double any other brace.") from None

    for step in ("ask", "merge"):
        used = {slot for _, slot, _, _ in string.Formatter().parse(cfg[f"dqa.{step}_prompt"]) if slot}
        needed = sorted(used - {"budget"} | {"reply"})
        for example in cfg[f"dqa.{step}_examples"]:
            if not isinstance(example, dict) or not all(isinstance(example.get(name), str) for name in needed):
                raise UserError(f"one of dqa.{step}_examples is incomplete. Give each text for {', '.join(needed)}.")


def _check_keys(cfg: Config) -> None:
    """A key goes to one server."""
    servers: dict[str, Any] = {}
    for role in ("vlm", "reasoner", "coder"):
        variable = cfg[f"{role}.key_env"]
        if not (cfg[f"{role}.url"] and os.environ.get(variable, "").strip()):
            continue
        server = urlsplit(cfg[f"{role}.url"])[:2]
        if servers.setdefault(variable, server) != server:
            raise UserError(
                f"${variable} would go to two servers, {servers[variable][1]} and {server[1]}. Give each its own "
                f"variable, as with {role}.key_env=OTHER_KEY, which may be unset if that server needs no key."
            )
