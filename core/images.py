"""Reading images as a viewer would show them, and storing frames under the hash of their pixels."""

import hashlib
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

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


def read(path: str | Path) -> Image.Image:
    with _open(path) as file:
        return as_shown(file)


def as_shown(image: Image.Image) -> Image.Image:
    """Upright, in 8-bit RGB, and over white."""
    image = ImageOps.exif_transpose(image)
    if image.mode.startswith("I;16"):
        image = image.convert("I").point(lambda value: value / 257)
    elif image.mode in ("F", "I"):  # Pillow would clip these to 0..255
        least, most = cast(tuple[float, float], image.getextrema())
        if not 0 <= least <= most <= 255:
            raise ValueError(f"its 32-bit values run from {least:g} to {most:g}, with no scale; save it in 8 bits")
        if image.mode == "F" and most <= 1:
            image = image.point(lambda value: value * 255)
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def digest(image: Image.Image) -> str:
    return hashlib.sha256(f"{image.mode}{image.size}".encode() + image.tobytes()).hexdigest()[:24]


def store(image: Image.Image, folder: Path) -> str:
    path = folder.resolve() / f"{digest(image)}.png"
    if not path.exists():
        folder.mkdir(parents=True, exist_ok=True)
        image.save(scratch := path.with_suffix(f".{os.getpid()}-{threading.get_ident()}.tmp"), "PNG")
        scratch.replace(path)
    return str(path)
