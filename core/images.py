"""Reading images as a viewer would show them, and storing frames under the hash of their pixels."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

import numpy
from PIL import Image, ImageOps

from core.errors import UserError

MAX_PIXELS = 150 * 10**6


@contextmanager
def _open(path: str | Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as file:
            if file.width * file.height > MAX_PIXELS:
                raise UserError(f"{path} has over {MAX_PIXELS // 10**6} million pixels. Scale it down.")
            yield file
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        cause = "no such file" if isinstance(error, FileNotFoundError) else str(error)
        raise UserError(f"cannot read the image {path} ({cause}). Give a whole PNG or JPEG file.") from None


def check(path: str | Path) -> None:
    """Much quicker than reading it, and finds most faults."""
    with _open(path) as file:
        file.verify()


def read(image: Any) -> Image.Image:
    """A path, a PIL image or an array, as a new image: upright, in 8-bit RGB, and over white."""
    if isinstance(image, str | Path):
        with _open(image) as file:
            return read(file)
    image = ImageOps.exif_transpose(image if isinstance(image, Image.Image) else _from_array(image))
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 257)
    elif image.mode in ("F", "I"):  # Pillow would clip these to 0..255
        image = _from_array(image)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return cast(Image.Image, image.convert("RGB"))


def _from_array(array: Any) -> Image.Image:
    """Of NumPy or torch, grey or with its channels first or last. Floats may run to 1, and anything to 255."""
    pixels = numpy.asarray(array.detach().cpu() if hasattr(array, "detach") else array)
    if pixels.ndim == 3 and pixels.shape[2] > 4:
        pixels = pixels.transpose(1, 2, 0)
    if pixels.ndim == 3 and pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    if pixels.ndim not in (2, 3) or pixels.shape[2:] > (4,) or pixels.dtype.kind not in "buif":
        raise ValueError("it is no PIL image, path, or array of height x width x channels")
    least, most = float(pixels.min()), float(pixels.max())
    if not 0 <= least <= most <= 255:
        raise ValueError(f"its values run from {least:g} to {most:g}, with no scale; save it in 8 bits")
    scale = 255 if pixels.dtype.kind in "bf" and most <= 1 else 1
    return Image.fromarray(numpy.rint(pixels * scale).astype("uint8"))


def digest(image: Image.Image) -> str:
    """Of an image that `read` gave, or of a depth map."""
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()[:24]


def store(image: Image.Image, folder: Path) -> str:
    path = folder.resolve() / f"{digest(image)}.png"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        image.save(scratch := path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.tmp"), "PNG")
        scratch.replace(path)
    return str(path)
