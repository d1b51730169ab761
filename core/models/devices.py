"""The device and the dtype that suit this machine."""

import os
import shutil
import warnings

import torch

from core.errors import UserError

SMALL_POLICY = 2e9  # parameters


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
    if name == "mps" and torch.torch_version.TorchVersion(torch.__version__) < "2.14":  # pytorch issue 183535
        raise UserError(
            f"torch {torch.__version__} multiplies large matrices wrongly on M1 and M2 chips. "
            'Run `pip install "torch>=2.14"`, or set device=cpu.'
        )
    return _cuda() if name == "cuda" else torch.device(name)


def _cuda() -> torch.device:
    """torch calls a card available even if it has no kernels for it."""
    device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count())
    torch.backends.cuda.enable_cudnn_sdp(False)  # it makes a plan for each new length, as in every step of decoding
    try:
        with warnings.catch_warnings(action="ignore"):  # torch's own take many lines
            torch.ones(2, device=device).sum().item()
    except RuntimeError as error:
        if "out of memory" in str(error):
            raise
        raise UserError(
            f"torch {torch.__version__} cannot drive this GPU ({str(error).splitlines()[0]}). Install a build of "
            "torch for this card from pytorch.org, or set device=cpu."
        ) from None
    return device


def cpu_has_bfloat16() -> bool:
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))


def pick_dtype(name: str, device: torch.device, trained: bool = False, parameters: float = 0) -> torch.dtype:
    """bfloat16 where the hardware computes in it. It moves log-probs, so a policy stays float32 where that fits."""
    if name in ("float32", "bfloat16"):
        return {"float32": torch.float32, "bfloat16": torch.bfloat16}[name]
    if device.type == "cuda":
        is_small_policy = trained and name == "auto" and parameters < SMALL_POLICY
        native = torch.cuda.is_bf16_supported(including_emulation=False) and not is_small_policy
    else:
        native = device.type == "cpu" and not trained and cpu_has_bfloat16()
    return torch.bfloat16 if native else torch.float32
