import os
import re
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from hatchling.builders.wheel import WheelBuilder
from support import DOORS, document

from benchmarks import gpu
from core import ROOT
from worlds import pictures


@pytest.fixture
def site(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    return tmp_path / "site"


def test_the_wheel_runs_outside_the_checkout_and_adds_one_top_level_name(site):
    assert {path.name for path in site.iterdir() if path.suffix != ".dist-info"} == {"prism_agent"}
    launcher = "import sys; sys.path.append('site'); from prism_agent.core.launch import main; main()"
    subprocess.run([sys.executable, "-c", launcher, "evaluate", "--env", DOORS, "--agent", "expert"], check=True)
    assert document("runs/support/eval/expert-test/metrics.json")["success_rate"] == 1


def test_the_readmes_agent_runs_from_the_wheel_beside_a_users_own_modules(site):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    pictures.draw("countertop", None, ["bowl", "fork", "mug"], None).save("frame.png")
    for name in ("policy", "agent", "core"):
        Path(f"{name}.py").write_text("mine = True")
    program = f"import policy\n{example}\nimport agent, core\nassert policy.mine and agent.mine and core.mine"
    environment = os.environ | {"PYTHONPATH": str(site)}
    said = subprocess.check_output([sys.executable, "-c", program], text=True, env=environment)
    assert said.startswith("take mug") and "Do you see a cabinet?" in said
    assert not Path("runs").exists()


def test_the_gpu_benchmark_runs_at_toy_size(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--toy", "--random"])
    gpu.main()
    assert capsys.readouterr().out.count("(target") == 3
