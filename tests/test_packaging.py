import subprocess
import sys
import zipfile

from hatchling.builders.wheel import WheelBuilder
from support import DOORS, document

from benchmarks import gpu
from core.config import ROOT


def test_the_wheel_runs_outside_the_checkout_and_adds_one_top_level_name(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path / "site")
    assert {path.name for path in (tmp_path / "site").iterdir() if path.suffix != ".dist-info"} == {"prism_agent"}
    launcher = "import sys; sys.path.append('site'); from prism_agent.core.launch import main; main()"
    subprocess.run([sys.executable, "-c", launcher, "evaluate", "--env", DOORS, "--agent", "expert"], check=True)
    assert document("runs/support/eval/expert-test/metrics.json")["success_rate"] == 1


def test_the_gpu_benchmark_runs_at_toy_size(monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["gpu", "--toy"])
    gpu.main()
    assert capsys.readouterr().out.count("(target") == 3
