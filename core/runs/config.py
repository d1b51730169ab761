"""config.yaml and the other defaults, then the view's and the environment's, the preset, --config, and key=value.

Every value is checked here, once.
"""

import copy
import dataclasses
import difflib
import functools
import math
import string
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import yaml

from core.errors import ROOT, UserError

DEFAULTS = ("config.yaml", "configs/prompts.yaml", "configs/advanced.yaml", "configs/stream.yaml")
T = TypeVar("T")

# Groups of keys and sections, by what they shape. The rest (device, batch, cache, URLs) may change at any time.
RULES = ("games", "view", "thor_size", "candidates", "max_steps", "expert", "skip_idle")
R2R_CARD = ("r2r.views", "r2r.turn", "r2r.fov", "r2r.sides", "r2r.instructions", "r2r.held_back")
R2R_RULES = (*R2R_CARD, "r2r.size", "r2r.max_steps")
GAMES = ("env", "env_args", "data_seed", *(f"alfworld.{key}" for key in RULES), *R2R_RULES)
SEEING = ("vlm.name", "vlm.dtype", "vlm.tiles", "describe.prompt", "describe.tokens", "describe.drop_repeats")
SCENES = (*SEEING, "describe", "perception", "reasoner.name", "reasoner.dtype", "dqa", "questions")
MODEL = ("name", "dtype", "lora_rank", "lora_alpha", "lora_targets", "scoring")
PROMPT = ("prompt", "history", "memory", "done", "max_tokens", "travel", "minor", "back", "past", "view")
POLICY = tuple(f"policy.{key}" for key in (*MODEL, *PROMPT))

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
    "alfworld.candidates": ("open", "admissible"),
    **dict.fromkeys(
        ("vlm.dtype", "reasoner.dtype", "policy.dtype", "coder.dtype"), ("auto", "float32", "bfloat16", "4bit")
    ),
    "eqa.wording": ("question", "practice", "reworded", "exam"),
    "bc.schedule": ("one_cycle", "constant"),
    "policy.scoring": ("sum", "stems", "initials", "relative"),
    "ppo.advantage": ("critic", "episode", "state"),
    "ppo.keep": ("best", "last"),
}
SLOTS = {
    "describe.goal_prompt": ("goal",),
    "dqa.ask_prompt": ("description", "goal", "budget"),
    "dqa.answer_prompt": ("question",),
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
# Besides these, a key may be null, or zero, if its default is.
MAY_BE_NULL = ("cache", "collect.games", "stream.taught")
MAY_BE_ZERO = (
    "served.retries",
    "policy.history",
    "stream.repairs",
    "stream.examples",
    "ppo.value_warmup",
    "ppo.warmup",
    "ppo.validation_games",
    "ppo.validate_every",
    "dqa.max_questions",
)
MAY_BE_NEGATIVE = ("dqa.threshold",)
ABOVE_ZERO = (
    *("bc.lr", "bc.round_lr", "bc.max_grad_norm"),
    *("ppo.lr", "ppo.max_grad_norm", "ppo.clip", "ppo.target_kl", "ppo.certain", "ppo.temperature"),
    *("served.timeout", "alfworld.thor_timeout", "sandbox.seconds", "r2r.fov"),
)
REASONER_TEXTS = tuple(f"dqa.{step}_{text}" for step in ("ask", "merge") for text in ("system", "prompt", "examples"))
# Whoever sets one of these means the prompted coder.
PROMPTED = (
    *("coder.name", "coder.dtype", "coder.url", "eqa.own_examples"),
    *(f"stream.{key}" for key in ("system", "prompt", "repair_prompt", "tokens", "examples", "repairs", "reuse")),
)
AT_MOST = {"ppo.gamma": 1, "ppo.gae_lambda": 1, "ppo.certain": 1, "vlm.tiles": 8}


class Config(dict[str, Any]):
    """A dict of dotted keys that also reads as attributes: cfg["bc.lr"] is cfg.bc.lr."""

    def __getattr__(self, name: str) -> Any:
        if name in self:
            return self[name]
        section = {key.removeprefix(f"{name}."): value for key, value in self.items() if key.startswith(f"{name}.")}
        if not section:
            raise AttributeError(name)
        return Config(section)

    def only(self, *names: str) -> dict[str, Any]:
        """The named keys and sections."""
        return {key: value for key, value in self.items() if key in names or key.split(".")[0] in names}

    def nested(self) -> dict[str, Any]:
        names = dict.fromkeys(key.split(".")[0] for key in self)
        return {name: self[name] if name in self else dict(getattr(self, name)) for name in names}

    def fill(self, kind: type[T], **more: Any) -> T:
        """The settings dataclass `kind`, from this section's keys of the same names."""
        names = {field.name for field in dataclasses.fields(kind)}  # type: ignore[arg-type]
        return kind(**{key: value for key, value in self.items() if key in names} | more)


def load(
    preset: str = "quick", file: str | None = None, overrides: Iterable[str] = (), part: str = ""
) -> tuple[Config, set[str]]:
    """The resolved config, and the keys that the user or the preset set. `part` stands in for `env` in envs.yaml."""
    defaults = _defaults()
    overrides = list(overrides)
    by_user = typed(file, overrides, part)
    on_command_line = typed(None, overrides, part)
    env = part or str(by_user.get("env", defaults["env"]))
    path = Path(file or "").expanduser()
    own_presets = _section(_read(path) if file else {}, "presets", path)
    in_preset = _preset(preset, env, own_presets, path)
    given = in_preset | by_user
    if any(isinstance(each, dict) for each in own_presets.values()):  # a file's presets are for laying over that file
        given |= {key: value for key, value in in_preset.items() if key not in on_command_line}

    prompted = [key for key in PROMPTED if key in given]
    is_copied = given.get("stream.taught") == defaults["stream.taught"] and "stream.taught" not in on_command_line
    if (prompted and "stream.taught" not in given) or (is_copied and any(given[k] != defaults[k] for k in prompted)):
        given["stream.taught"] = None

    changed = _flatten(_ours("configs/envs.yaml").get(env, {})) | given
    changed = _with_models(defaults, {key: _check(key, value, defaults) for key, value in changed.items()})
    cfg = Config(defaults | changed)
    for key, slots in SLOTS.items():
        examples = cfg.get(key.replace("_prompt", "_examples")) if "_" in key else None
        _check_prompt(key, cfg[key], slots, examples)
    return cfg, set(given)


def _with_models(defaults: dict[str, Any], changed: dict[str, Any]) -> dict[str, Any]:
    """`changed`, with a name for each model that is `auto`, and under it the settings that suit the models."""
    auto = {name: _flatten(tree) for name, tree in _ours("configs/auto.yaml").items()}
    cfg = Config(defaults | changed)
    on_pictures = cfg.env == "alfworld" and cfg.alfworld.view == "pictures"
    suited = dict(auto["pictures" if on_pictures else "elsewhere"])

    own_texts = [key for key in REASONER_TEXTS if changed.get(key, auto["taught"][key]) != auto["taught"][key]]
    if cfg.reasoner.url or own_texts:
        suited["reasoner.name"] = auto["elsewhere"]["reasoner.name"]
    if cfg.vlm.url:
        suited["vlm.name"] = auto["elsewhere"]["vlm.name"]

    names = {key: suited[key] if cfg[key] == "auto" else cfg[key] for key in ("vlm.name", "reasoner.name")}
    if names["reasoner.name"] == auto["pictures"]["reasoner.name"]:
        suited |= auto["taught"]
    return suited | changed | names


def _preset(name: str, env: str, own: dict[str, Any], path: Path) -> dict[str, Any]:
    """Ours, and over it the one in the user's file. Each is null, its settings, or a file of them."""
    ours = _ours("config.yaml")["presets"]
    if name not in ours | own:
        raise UserError(f"there is no preset '{name}'. Use {' or '.join(ours | own)}.")
    trees = [_ours(ours[name])] if ours.get(name) else []
    if not isinstance(own.get(name), str):
        trees.append(dict(_section(own, name, path)))
    elif own[name] != ours.get(name) or (path.parent / own[name]).exists():
        trees.append(_read(path.parent / own[name]))

    settings: dict[str, Any] = {}
    for tree in trees:
        for_env = _section(_section(tree, "envs", path), env, path)
        tree.pop("envs", None)
        settings |= _flatten(tree) | _flatten(for_env)
    return settings


def _section(tree: dict[str, Any], name: str, path: Path) -> dict[str, Any]:
    section = tree.get(name) or {}
    if not isinstance(section, dict):
        raise UserError(f"in {path}, {name} is {section!r:.40}. Give it `key: value` lines.")
    return section


def typed(file: str | None, overrides: Iterable[str], part: str = "") -> dict[str, Any]:
    """What the user set, in a file and on the command line. The values are not yet checked.

    A file with `presets` is taken for a copy of config.yaml, and sets only what was changed in it.
    """
    defaults = _defaults()
    path = Path(file or "").expanduser()
    tree = _read(path) if file else {}
    in_file = _flatten({key: value for key, value in tree.items() if key not in ("presets", "envs")})
    if "presets" in tree:
        in_file = {key: value for key, value in in_file.items() if key not in defaults or value != defaults[key]}

    given: dict[str, Any] = {}
    for override in overrides:
        key, equals, text = override.partition("=")
        if not equals:
            raise UserError(f"'{override}' is neither an option nor a setting. Write a setting as key=value.")
        is_text = isinstance(defaults.get(key), str) and not (key in MAY_BE_NULL and text == "null")
        given[key] = text if is_text else _parse(text, f"the value of {key}")
    env = part or str((defaults | in_file | given)["env"])
    given = in_file | _flatten(_section(_section(tree, "envs", path), env, path)) | given
    for key in [key for key in given if key.startswith("env_args.")]:
        given["env_args"] = given.get("env_args", {}) | {key.removeprefix("env_args."): given.pop(key)}
    return given


def as_stored(settings: dict[str, Any]) -> dict[str, Any]:
    """Stored settings, and for each key added to their sections since, the value that keeps their behaviour."""
    sections = {key.split(".")[0] for key in settings}
    added = stored("settings")
    return settings | {key: added[key] for key in added if key.split(".")[0] in sections and key not in settings}


def stored(part: str) -> dict[str, Any]:
    return dict(_ours("configs/stored.yaml")[part])


def _defaults() -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name in DEFAULTS:
        flat |= _flatten({key: value for key, value in _ours(name).items() if key != "presets"})
    return flat


def _ours(name: str) -> dict[str, Any]:
    return copy.deepcopy(_read_once(ROOT / name))


@functools.cache
def _read_once(path: Path) -> dict[str, Any]:
    return _read(path)


def _read(path: Path) -> dict[str, Any]:
    try:
        tree = _parse(path.read_bytes(), str(path)) or {}
    except OSError as error:
        raise UserError(f"cannot read the config {path} ({error.strerror}). Check the path after --config.") from None
    if not isinstance(tree, dict):
        raise UserError(f"{path} is not a set of `key: value` lines. Lay it out like config.yaml.")
    return tree


def _parse(text: str | bytes, where: str) -> Any:
    try:
        _refuse_repeats(yaml.compose(text, yaml.SafeLoader), where)
        return yaml.safe_load(text)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}," if mark else ""
        raise UserError(f"{where}{line} is not valid YAML ({getattr(error, 'problem', error)}). Mend it.") from None


def _refuse_repeats(node: Any, where: str) -> None:
    """pyyaml keeps the last of two equal keys, so a section given twice would silently lose settings."""
    seen = []
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        if key.value in seen:
            raise UserError(f"{where}, line {key.start_mark.line + 1}, gives '{key.value}' again. Merge the two.")
        seen.append(key.value)
        _refuse_repeats(value, where)


def _flatten(tree: dict[Any, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in tree.items():
        is_section = isinstance(value, dict) and key != "env_args"
        flat |= _flatten(value, f"{prefix}{key}.") if is_section else {f"{prefix}{key}": value}
    return flat


def _check(key: str, value: Any, defaults: dict[str, Any]) -> Any:
    if any(known.startswith(f"{key}.") for known in defaults):
        raise UserError(f"{key} is a section, and has no value of its own. Give its keys, or remove it.")
    if key not in defaults:
        same_end = [known for known in defaults if known.endswith(f".{key}")]
        nearest = (same_end or difflib.get_close_matches(key, defaults, 1, cutoff=0))[0]
        raise UserError(
            f"there is no setting '{key}'. Did you mean '{nearest}'? config.yaml and configs/ list them all."
        )
    if value is None and (defaults[key] is None or key in MAY_BE_NULL):
        return None
    kind: Any = str if defaults[key] is None else type(defaults[key])
    if kind is float and type(value) in (int, str):
        with suppress(ValueError, OverflowError):
            value = float(value)  # YAML reads 1e-4 as text
    if type(value) is not kind:
        wanted = {int: "a whole number", float: "a number", bool: "true or false", str: "text", list: "a [list]"}
        raise UserError(f"{key} is {value!r}. Give {wanted.get(kind, 'a {mapping}')}.")
    least = 0 if kind is float or defaults[key] == 0 or key in MAY_BE_ZERO else 1
    if kind in (int, float) and not -math.inf < value < math.inf:
        raise UserError(f"{key} is {value}. Give a finite number.")
    if kind in (int, float) and value < least and key not in MAY_BE_NEGATIVE:
        raise UserError(f"{key} is {value}. Give a finite number, {least} or more.")
    if key in ABOVE_ZERO and value == 0:
        raise UserError(f"{key} is 0, with which nothing would happen. Give a number above 0.")
    if key in AT_MOST and value > AT_MOST[key]:
        raise UserError(f"{key} is {value}. Give {AT_MOST[key]} or less.")
    if kind is list and not key.endswith("examples") and not all(isinstance(item, str) for item in value):
        raise UserError(f"{key} is {value!r}. Give a [list] of text.")
    if key in CHOICES and value not in CHOICES[key]:
        raise UserError(f"{key} is '{value}'. Use one of {', '.join(CHOICES[key])}.")
    if key.endswith(".url") and (not value.startswith(("http://", "https://")) or "@" in value or "?" in value):
        raise UserError(f"{key} must look like http://HOST:PORT/v1, with no key in it. A key goes in $PRISM_API_KEY.")
    return value


def _check_prompt(key: str, prompt: str, slots: tuple[str, ...], examples: list[Any] | None) -> None:
    try:
        prompt.format(**dict.fromkeys(slots, ""))
    except (KeyError, IndexError, ValueError, AttributeError):
        names = ", ".join(f"{{{slot}}}" for slot in slots)
        raise UserError(f"{key} has an unknown slot. Use only {names}, and double any other brace.") from None
    needed = {"reply", *(slot for _, slot, _, _ in string.Formatter().parse(prompt) if slot)} - {"budget"}
    for example in examples or []:
        if not isinstance(example, dict) or not all(isinstance(example.get(name), str) for name in needed):
            raise UserError(f"an example for {key} is incomplete. Give each one text for {', '.join(sorted(needed))}.")
