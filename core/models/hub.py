"""What a model's name stands for: its folder or its commit, and what was tuned for it. No weights are loaded."""

import functools
import json
from pathlib import Path
from typing import Any

import huggingface_hub
import yaml

from core import ROOT
from core.errors import UserError
from core.hashes import fingerprint

MODEL_FILES = (".safetensors", ".bin", ".json", ".jinja", ".model", ".txt")


def adapter_named(name: str) -> Path | None:
    """A frozen model may be an adapter's folder: the user's, or a shipped one such as pretrained/reasoner."""
    folders = (Path(name).expanduser(), ROOT / name)
    return next((folder for folder in folders if (folder / "adapter_config.json").is_file()), None)


def base_of(adapter: Path) -> tuple[str, str | None]:
    """The name of the model under an adapter, and the commit that the adapter pins it to, if any."""
    file = adapter / "adapter_config.json"
    try:
        config = dict(json.loads(file.read_bytes()))
    except (ValueError, TypeError):
        raise UserError(f"{file} is damaged. Restore it.") from None
    return config.get("base_model_name_or_path") or "", config.get("revision")


@functools.cache
def known() -> dict[str, Any]:
    return dict(yaml.safe_load((ROOT / "configs" / "models.yaml").read_bytes()))


def tuned(name: str) -> dict[str, Any]:
    """A model's entry: the tuned.yaml in its folder, or else what configs/models.yaml has under its name."""
    file = (adapter_named(name) or Path(name).expanduser()) / "tuned.yaml"
    try:
        return dict(yaml.safe_load(file.read_bytes()) if file.is_file() else known().get(name, {}))
    except (yaml.YAMLError, ValueError, TypeError):
        raise UserError(f"{file} is not valid. Lay it out like an entry of configs/models.yaml.") from None


def is_on_hub(name: str) -> bool:
    return not (Path(name).expanduser() / "config.json").is_file() and not adapter_named(name)


def revision(name: str, pinned: str | None = None) -> str:
    """What tells these weights from any others: the hub's commit, or a hash of the folder."""
    if adapter := adapter_named(name):
        return f"{revision(*base_of(adapter))} {fingerprint(sorted(adapter.glob('adapter_*')))}"
    if not is_on_hub(name):
        return fingerprint(sorted(file for file in Path(name).expanduser().iterdir() if file.suffix in MODEL_FILES))
    try:
        config = huggingface_hub.hf_hub_download(name, "config.json", revision=pinned or tuned(name).get("revision"))
    except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
        raise UserError(
            f"cannot get the model '{name}' ({type(error).__name__}). Give a model folder or a Hugging Face id; "
            "a gated model needs `hf auth login`, and a first use needs the network."
        ) from None
    return Path(config).parent.name


def adapter_folder(name: str | Path) -> Path:
    """The folder of a policy's adapter, which is downloaded if `name` is a hub id and no path."""
    path = Path(name).expanduser()
    if len(path.parts) != 2 or Path(path.parts[0]).exists() or adapter_named(str(name)):
        return adapter_named(str(name)) or path
    try:
        return Path(huggingface_hub.snapshot_download(str(name), allow_patterns=["adapter_*", "prism.json"]))
    except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
        raise UserError(
            f"there is no adapter in {name}, nor on the hub under that id ({type(error).__name__}). Check the name."
        ) from None
