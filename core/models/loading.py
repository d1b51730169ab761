"""Loading pretrained models, whole or not at all."""

import functools
import importlib.util
import os
from collections.abc import Sequence
from typing import Any

import torch
import transformers
from safetensors import SafetensorError

from core.errors import UserError
from core.models import decode, devices, hub, lora, packed

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def source(name: str, pinned: str | None = None) -> dict[str, Any]:
    """The arguments with which transformers finds these very weights."""
    revision = hub.revision(name, pinned)
    found = {"pretrained_model_name_or_path": os.path.expanduser(name), "trust_remote_code": False}
    return found | {"revision": revision} if hub.is_on_hub(name) else found


def about(name: str, dtype: str, device: str, trained: bool = False, pinned: str | None = None) -> dict[str, Any]:
    """What these settings of a model come to on this machine. It is loaded by this, and results record it."""
    adapter = hub.adapter_named(name)
    try:
        config = transformers.AutoConfig.from_pretrained(**source(*hub.base_of(adapter) if adapter else (name, pinned)))
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0][:200]
        raise UserError(f"cannot load '{name}' ({cause}). Name a model that transformers has built in.") from None
    parts = (config.get_text_config(), getattr(config, "vision_config", None))
    parameters = sum(
        12 * getattr(part, "num_hidden_layers", 0) * getattr(part, "hidden_size", 0) ** 2 for part in parts
    )

    chosen = devices.pick_device(device)
    is_packed = dtype == "auto" and decode.is_plain(config) and packed.is_possible(chosen)
    return {
        "name": name,
        "revision": hub.revision(name, pinned),
        "device": chosen.type,
        "dtype": str(devices.pick_dtype(dtype, chosen, trained, parameters)).removeprefix("torch."),
        "packed": packed.precision() if is_packed else "4bit" if dtype == "4bit" else None,
    }


def frozen(spec: dict[str, Any], vision: bool = False, tiles: int = 1) -> tuple[Any, Any]:
    """The model that `about` has described, ready to generate."""
    model, reader = load(spec, vision, tiles)
    if spec["packed"] in packed.PRECISIONS:
        packed.pack(model)
    return model, reader


def load(spec: dict[str, Any], vision: bool = False, tiles: int = 1) -> tuple[Any, Any]:
    """A causal LM and its tokenizer, or a VLM and its processor, which cuts an image into `tiles` a side."""
    name = spec["name"]
    if adapter := hub.adapter_named(name):
        if spec["packed"] == "4bit":
            raise UserError(f"'{name}' is an adapter, which cannot be merged into 4 bits. Use dtype auto for it.")
        base, revision = hub.base_of(adapter)
        model, reader = load(spec | {"name": base, "revision": revision}, vision, tiles)
        return lora.merged(model, adapter), reader

    found = source(name, spec["revision"])
    options: dict[str, Any] = {"dtype": spec["dtype"], "device_map": devices.pick_device(spec["device"])}
    options["use_kernels"] = False  # on a GPU, transformers would fetch others from the hub, which no run records
    if spec["packed"] == "4bit":
        if not importlib.util.find_spec("bitsandbytes"):
            raise UserError('dtype=4bit needs the `4bit` extra. Run `pip install ".[4bit]"`.')
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=spec["dtype"]
        )

    path = found.pop("pretrained_model_name_or_path")
    models: Any = transformers.AutoModelForImageTextToText if vision else transformers.AutoModelForCausalLM
    readers: Any = transformers.AutoProcessor if vision else transformers.AutoTokenizer
    try:
        model, report = models.from_pretrained(
            path, **found, **options, output_loading_info=True, ignore_mismatched_sizes=True
        )
        reader = readers.from_pretrained(path, **found)
    except ImportError as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"'{name}' needs another package ({cause}). See the models in docs/running.md.") from None
    except (OSError, ValueError, SafetensorError) as error:
        kind = "vision-language" if vision else "causal language"
        cause = str(error).splitlines()[0][:200]
        raise UserError(f"cannot load '{name}' as a {kind} model ({cause}). Name a whole model of that kind.") from None

    # transformers fills these with random numbers.
    if absent := sorted([*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"])]):
        astray = "".join(f", and has {key}" for key in sorted(report["unexpected_keys"])[:1])
        raise UserError(
            f"'{name}' lacks {len(absent)} of the weights that its config needs, such as {absent[0]}{astray}. "
            "Save the whole model again, from outside any wrapper such as torch.compile's."
        )
    if vision:
        pixels = reader.image_processor
        pixels.do_image_splitting = tiles > 1  # left to itself, it makes a thousand tokens of one frame
        if tile := getattr(pixels, "max_image_size", None):
            pixels.size = {side: length * tiles for side, length in tile.items()}  # SmolVLM's count follows this
    return model.eval().requires_grad_(False), reader


@functools.cache
def _encoder(name: str) -> Any:
    revision = source(name).get("revision")
    return transformers.pipeline("feature-extraction", os.path.expanduser(name), revision=revision, device="cpu")


def embed(name: str, texts: Sequence[str]) -> torch.Tensor:
    """For each text, the mean of an encoder's last states, at unit length."""
    vectors = {text: _encoder(name)(text, return_tensors=True)[0].float().mean(0) for text in set(texts)}
    return torch.nn.functional.normalize(torch.stack([vectors[text] for text in texts]))
