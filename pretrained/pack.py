"""Puts a run's adapter, in float16, and its perceived steps, as text alone, in a folder of pretrained/.

python -m pretrained.pack --adapter runs/alfworld/bc
"""

import gzip
import shutil
from pathlib import Path

from core.runs import adapters, cli, records
from core.runs.console import say
from core.runs.run import stages


def main() -> None:
    run = cli.parse(__doc__, "--adapter")
    from safetensors.torch import load_file, save_file

    adapter = Path(run.args.adapter or run.home / "bc")
    settings = adapters.card(adapter)["settings"]
    card = records.read_json(adapter / adapters.CARD)
    env = card.get("env", run.cfg.env)
    on_pictures = env == "alfworld" and settings.get("alfworld.view") == "pictures"
    target = Path(run.args.out or Path(__file__).with_name("alfworld-pictures" if on_pictures else env))
    is_taught = settings.get("policy.prompt") == "{goal}"  # a script writes its lessons again
    shutil.copytree(adapter, target, dirs_exist_ok=True)
    weights = {name: tensor.half() for name, tensor in load_file(adapter / adapters.WEIGHTS).items()}
    save_file(weights, target / adapters.WEIGHTS, {"format": "pt"})

    if is_taught or env == "r2r":  # R2R's instructions and captions are not ours to pass on
        say(f"The adapter is in {target}")
        return
    if collected := stages(adapter.parent).get("collect"):
        records.write_json(target / adapters.CARD, card | {"collected": collected["settings"]})
    steps = list(records.read(adapter.parent / "scenes.jsonl"))
    for step in steps:
        step["views"] = [{key: value for key, value in view.items() if key != "image"} for view in step["views"]]
        step["truth"] = {key: step["truth"][key] for key in ("scene",) if key in step["truth"]}
    (target / "scenes.jsonl.gz").write_bytes(gzip.compress(b"".join(map(records.line, steps)), mtime=0))
    say(f"The adapter and {len(steps)} steps are in {target}")


if __name__ == "__main__":
    main()
