"""Finding and loading pretrained models, on the device and in the dtype that suit this machine."""

import functools
import importlib.util
import os
import shutil
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers

from core.errors import UserError
from core.runs import records
from core.runs.config import ROOT
from core.runs.run import fingerprint

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

# Causal attention over 1-D positions, behind at most a plain image encoder. Only these take the fast paths.
PLAIN = {"llama", "mistral", "qwen2", "qwen3", "idefics2", "idefics3", "smolvlm"}
SMALL_POLICY = 2e9  # parameters


def is_plain(model: Any) -> bool:
    text = model.config.get_text_config()
    return {model.config.model_type, text.model_type} <= PLAIN and not getattr(text, "use_sliding_window", False)


def pick_device(name: str = "auto") -> torch.device:
    found = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    if name == "auto":
        name = next(kind for kind, present in found.items() if present)
        if name == "cpu" and shutil.which("nvidia-smi"):
            warnings.warn(
                "this machine has NVIDIA's driver, but torch cannot use it, so this runs on the CPU. Update the "
                "driver, install a torch that is built for its CUDA, or set device=cpu",
                stacklevel=1,
            )
    if not found[name]:
        raise UserError(f"device={name}, but torch finds no such device here. Use device=auto.")
    if name == "cuda":
        torch.backends.cuda.enable_cudnn_sdp(False)  # it makes a plan for each new length, as in every step of decoding
        return torch.device(name, int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    return torch.device(name)


def cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def size(name: str) -> tuple[float, float]:
    """Roughly the parameters of the text and vision layers, from the config alone. An unknown model is named here."""
    version(name)
    adapter = adapter_named(name)
    try:
        path = _base_of(adapter) if adapter else os.path.expanduser(name)
        config = transformers.AutoConfig.from_pretrained(path, trust_remote_code=False)
    except (OSError, ValueError):
        return 0, 0  # loading it will say why
    text, vision = (
        12 * getattr(part, "num_hidden_layers", 0) * getattr(part, "hidden_size", 0) ** 2
        for part in (config.get_text_config(), getattr(config, "vision_config", None))
    )
    return text, vision


def pick_dtype(name: str, device: torch.device, trained: bool = False, model: str = "") -> torch.dtype:
    """bfloat16 where the hardware computes in it. It moves log-probs, so a policy stays float32 where that fits."""
    if name in ("float32", "bfloat16"):
        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[name]
    if device.type == "cuda":
        is_small_policy = trained and name == "auto" and model and sum(size(model)) < SMALL_POLICY
        native = torch.cuda.is_bf16_supported(including_emulation=False) and not is_small_policy
    else:
        native = device.type == "cpu" and not trained and cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32


def adapter_named(name: str) -> Path | None:
    """A frozen model may be an adapter's folder: the user's, or a shipped one such as pretrained/reasoner."""
    folders = (Path(name).expanduser(), ROOT / name)
    return next((folder for folder in folders if (folder / "adapter_config.json").is_file()), None)


def _base_of(adapter: Path) -> str:
    return str(records.read_json(adapter / "adapter_config.json").get("base_model_name_or_path"))


def version(name: str) -> str:
    """What pins a model's weights, found without loading them: the hub's commit, or a folder's sizes and dates."""
    if adapter := adapter_named(name):  # by content, since installing it gives it new dates
        return f"{version(_base_of(adapter))} {fingerprint(sorted(adapter.glob('adapter_*')))}"
    folder = Path(name).expanduser()
    if (folder / "config.json").is_file():
        return str([(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in sorted(folder.iterdir())])
    try:
        return Path(huggingface_hub.hf_hub_download(name, "config.json")).parent.name
    except (OSError, ValueError, huggingface_hub.errors.HfHubHTTPError) as error:
        raise UserError(
            f"cannot get the model '{name}' ({type(error).__name__}). Give a model folder or a Hugging Face id; "
            "a gated model needs `hf auth login`, and a first use needs the network."
        ) from None


def load(
    name: str, device: torch.device, dtype: torch.dtype, vision: bool = False, in_4_bits: bool = False, tiles: int = 1
) -> tuple[Any, Any]:
    """A causal LM and its tokenizer, or a VLM and its processor, which cuts an image into `tiles` a side."""
    version(name)
    if adapter := adapter_named(name):
        if in_4_bits:
            raise UserError(f"'{name}' is an adapter, which cannot be merged into 4 bits. Use dtype auto for it.")
        from core.models import lora

        base, reader = load(_base_of(adapter), device, dtype, vision, tiles=tiles)
        return lora.merged(base, adapter), reader
    path = os.path.expanduser(name)
    auto: Any = transformers.AutoModelForImageTextToText if vision else transformers.AutoModelForCausalLM
    options: dict[str, Any] = {"dtype": dtype, "device_map": device, "trust_remote_code": False}
    if in_4_bits:
        if not importlib.util.find_spec("bitsandbytes"):
            raise UserError('dtype=4bit needs the `4bit` extra. Run `pip install ".[4bit]"`.')
        options["quantization_config"] = transformers.BitsAndBytesConfig(
            load_in_4bit=True, bnb_4bit_quant_type="nf4", bnb_4bit_compute_dtype=dtype
        )
    try:
        model = auto.from_pretrained(path, **options)
        auto = transformers.AutoProcessor if vision else transformers.AutoTokenizer
        reader = auto.from_pretrained(path, trust_remote_code=False)
    except ImportError as error:
        cause = " ".join(str(error).split())[:200]
        raise UserError(f"'{name}' needs another package ({cause}). See the models in docs/paper.md.") from None
    except (OSError, ValueError) as error:
        kind = "vision-language" if vision else "causal language"
        cause = str(error).splitlines()[0][:200]
        raise UserError(f"cannot load '{name}' as a {kind} model ({cause}). Name a model of that kind.") from None
    if vision:
        pixels = reader.image_processor
        pixels.do_image_splitting = tiles > 1  # left to itself, it makes a thousand tokens of one frame
        if tile := getattr(pixels, "max_image_size", None):
            pixels.size = {side: length * tiles for side, length in tile.items()}  # SmolVLM's count follows this
    return model.eval().requires_grad_(False), reader


@functools.cache
def _encoder(name: str) -> Any:
    version(name)
    return transformers.pipeline("feature-extraction", os.path.expanduser(name), device="cpu")


def embed(name: str, texts: Sequence[str]) -> torch.Tensor:
    """For each text, the mean of an encoder's last states, at unit length."""
    vectors = {text: _encoder(name)(text, return_tensors=True)[0].float().mean(0) for text in set(texts)}
    return torch.nn.functional.normalize(torch.stack([vectors[text] for text in texts]))
