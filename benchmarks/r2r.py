"""Rendering a step of R2R against decoding its skybox, and memory over a split.

The skyboxes are the generated house's, under a photographic grain so that they are as costly to decode
as photographs, unless a 2:1 panorama is given to cut them from.

    python -m benchmarks.r2r [PANORAMA]
"""

import resource
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

import r2r_env
from benchmarks.common import gigabytes, timed, verdict
from worlds import house


def cut(panorama: Image.Image, rotation: Any, size: int) -> list[Image.Image]:
    """The faces that a camera with this pose would take of an equirectangular picture centred on heading 0."""
    pixels, faces, ticks = np.asarray(panorama.convert("RGB")), [], (np.arange(size) + 0.5) * 2 / size - 1
    for face in r2r_env.FACES:
        x, y, z = np.moveaxis(
            np.stack([*np.meshgrid(ticks, ticks), np.ones((size, size))], -1) @ face @ rotation.T, -1, 0
        )
        column, row = np.arctan2(x, y) / (2 * np.pi) + 0.5, 0.5 - np.arctan2(z, np.hypot(x, y)) / np.pi
        rows, columns = (row * panorama.height).astype(int), (column * panorama.width).astype(int) % panorama.width
        faces.append(Image.fromarray(pixels[rows, columns]))
    return faces


def main() -> None:
    env = r2r_env.R2R(house.folder())
    tasks = env.tasks("generated_train")
    env.reset(tasks[0])
    rotation = env.graph.poses[env.route.path[0]][:3, :3]
    if len(sys.argv) > 1:
        faces = cut(Image.open(sys.argv[1]).resize((4096, 2048), Image.Resampling.BICUBIC), rotation, 1024)
    else:
        plain = r2r_env.skybox(env.skyboxes / env.route.scan / "matterport_skybox_images", env.route.path[0])
        grain = Image.effect_noise((1024, 1024), 40).convert("RGB")
        faces = [Image.blend(face.resize(grain.size), grain, 0.1) for face in plain]

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for i, face in enumerate(faces):
            face.save(folder / f"six_skybox{i}_sami.jpg", quality=95)
        strip = np.hstack([np.asarray(face.resize((512, 512))) for face in faces])
        Image.fromarray(strip).save(folder / "strip_skybox_small.jpg", quality=95)
        for layout in ("six", "strip"):
            files, loaded = sorted(folder.glob(f"{layout}*")), r2r_env.skybox(folder, layout)
            decoding = timed(lambda: [Image.open(file).load() for file in files], 20)[0]  # noqa: B023
            views = [heading + side for heading in range(0, 360, 45) for side in r2r_env.VIEWS.values()]
            rendering = timed(lambda: [r2r_env.project(loaded, rotation, v, 90, 512) for v in views], 5)[0] / 8  # noqa: B023
            print(f"{layout}: decoding {decoding * 1000:.1f} ms, three views {rendering * 1000:.1f} ms")
            verdict(f"three views / decoding, {layout}", rendering / decoding, at_most=1)

    peaks = []
    for repeats in (1, 10):
        for task in tasks * repeats:
            seen = env.reset(task)
            while not (seen["won"] or seen["lost"] or seen["timed_out"]):
                seen = env.step(env.expert())
        peaks.append(gigabytes(resource.getrusage(resource.RUSAGE_SELF)))
    verdict(f"peak memory after {11 * len(tasks)} walks / after {len(tasks)}", peaks[1] / peaks[0], at_most=1.05)


if __name__ == "__main__":
    main()
