"""Puts a run's adapter, in float16, or its perceived steps, as text alone, in a folder of pretrained/.

python -m pretrained.pack --adapter runs/alfworld/bc
python -m pretrained.pack --input runs/alfworld/scenes.jsonl   -> pretrained/scenes
"""

import gzip
import shutil
from pathlib import Path

import alfworld

from core.errors import UserError
from core.runs import adapters, cli, records, shipped
from core.runs.console import say
from core.runs.run import stages
from core.runs.upgrade import FORMAT
from worlds import games


def pack_adapter(adapter: Path, target: Path) -> None:
    from safetensors.torch import load_file, save_file

    shutil.copytree(adapter, target, dirs_exist_ok=True)
    weights = {name: tensor.half() for name, tensor in load_file(adapter / adapters.WEIGHTS).items()}
    save_file(weights, target / adapters.WEIGHTS, {"format": "pt"})
    card = records.read_json(target / adapters.CARD)
    if card["settings"].get("dqa.landmarks"):  # those read alike from captions and from pictures, so it takes either
        card["settings"].pop("r2r.views", None)
        records.write_json(target / adapters.CARD, card)
    say(f"The adapter is in {target}")


def pack_scenes(source: Path, target: Path) -> None:
    """People's sentences stay in their data set, so each goal becomes its template."""
    made = stages(source.parent)
    collected = made["collect"]["settings"]
    if collected["env"] != "alfworld":
        raise UserError("only ALFWorld's steps are ours to pass on. Pack the adapter alone, with --adapter.")
    steps = list(records.read(source))
    data = Path(alfworld.ALFWORLD_DATA).expanduser()
    templates = {task: games.template_goal(data, task) for task in {step["episode"] for step in steps}}
    for step in steps:
        step["goal"] = templates[step["episode"]]
        step["views"] = [{key: value for key, value in view.items() if key != "image"} for view in step["views"]]
        step["truth"] = {"scene": step["truth"]["scene"]}
        step.pop("last_state", None)

    target.mkdir(parents=True, exist_ok=True)
    card = {"format": FORMAT, "env": "alfworld", "settings": collected | made["dqa"]["settings"]}
    records.write_json(target / adapters.CARD, card | {"collected": collected, "models": made["dqa"]["models"]})
    (target / "scenes.jsonl.gz").write_bytes(gzip.compress(b"".join(map(records.line, steps)), mtime=0))
    say(f"{len(steps)} steps are in {target}")


def main() -> None:
    run = cli.parse(__doc__, "--adapter", "--input")
    if run.input:
        return pack_scenes(run.input, Path(run.args.out or shipped.SCENES_FOLDER))
    adapter = Path(run.args.adapter or run.home / "bc")
    card = adapters.card(adapter)
    env = card.get("env", run.cfg.env)
    pack_adapter(adapter, Path(run.args.out or shipped.agent(env, card["settings"]) or Path(__file__).with_name(env)))


if __name__ == "__main__":
    main()
