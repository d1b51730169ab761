"""A step as a picture: frame, description, questions and answers, scene, and the policy's choice. And its game, moving.

python -m studies.picture --run runs/alfworld/eval/bc-valid_unseen --line 3    -> step.png, game.gif
"""

import io
import textwrap
from collections.abc import Sequence

from PIL import Image

import dqa
from core import images
from core.errors import UserError
from core.runs.console import say
from core.runs.records import Step
from studies import common

__all__ = ["main"]

LINE = {"type": int, "default": 1, "help": "of steps.jsonl"}
SECONDS = 2.5  # for each step of the animation


def drawn(step: Step) -> Image.Image:
    view = step["views"][0]
    ranked = sorted(zip(step["probabilities"], step["candidates"], strict=True), reverse=True)
    panels = {
        "the VLM describes": view["description"],
        "questions and answers": dqa.exchange(view),
        "the LLM merges": view["scene"],
        "the policy scores": "\n".join(f"{p:.0%}  {action}" for p, action in ranked[:3]),
    }
    page, (frame, *axes) = common.figure(1, 5, (12, 3))
    page.suptitle(f"Goal: {step['goal']}", fontweight="bold")
    frame.imshow(images.read(view["image"]))
    frame.set(title=f"the frame at step {step['t']}", xticks=[], yticks=[])
    frame.spines[:].set(visible=True, color="0.7")
    for axis, (title, text) in zip(axes, panels.items(), strict=True):
        axis.set(title=title, xticks=[], yticks=[], facecolor="#eef3fa", box_aspect=1)
        axis.spines[:].set_visible(False)
        wrapped = "\n".join(textwrap.fill(line, 22) for line in text.splitlines())
        axis.text(0.06, 0.5, wrapped, va="center", size=11, linespacing=1.4)
        axis.set_ylabel("→", rotation=0, size=16, labelpad=10)
    file = io.BytesIO()
    page.savefig(file)
    return Image.open(file).convert("RGB")


def main(argv: Sequence[str] | None = None) -> None:
    run = common.start(__doc__, argv, run=common.RUN, line=LINE)
    steps = common.steps(common.named(run)[0][1])
    step = steps[run.args.line - 1] if 1 <= run.args.line <= len(steps) else {}
    if "probabilities" not in step or not step["views"][0].get("qa"):
        raise UserError(f"line {run.args.line} is not a step of an evaluation with questions. Choose another.")
    game = [each for each in steps if each["episode"] == step["episode"]]
    pages = [drawn(each) for each in game]
    pages[game.index(step)].save(run.folder / "step.png")
    pages[0].save(run.folder / "game.gif", save_all=True, append_images=pages[1:], duration=1000 * SECONDS, loop=0)
    say(f"({run.folder / 'step.png'}, {run.folder / 'game.gif'})")


if __name__ == "__main__":
    main()
