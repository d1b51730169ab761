import os
from pathlib import Path

import huggingface_hub
import pytest
from hypothesis import settings
from support import DEVICE, DOORS

from benchmarks import toys

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def toy_models(tmp_path_factory):
    """Settings for a tiny random VLM and LLM, with short replies and a short PPO run."""
    short = ["describe.tokens=4", "dqa.ask_tokens=4", "dqa.merge_tokens=4", "dqa.ask_examples=[]"]
    brief = ["ppo.updates=2", "ppo.episodes=2", "ppo.enough=0", "ppo.validation_games=1"]
    return [*toys.build(tmp_path_factory.mktemp("models")), *short, f"device={DEVICE}", *brief]


@pytest.fixture
def doors(toy_models):
    return ["--env", DOORS, *toy_models]


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    """runs/ and the default cache land in the test's own folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HF_HOME", huggingface_hub.constants.HF_HOME)  # which would follow XDG_CACHE_HOME
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def official():
    folder = Path(os.environ.get("ALFWORLD_DATA", "nowhere"))
    if not (folder / "json_2.1.1" / "train").is_dir():
        pytest.skip("needs ALFWorld's official games: run alfworld-download, or set ALFWORLD_DATA")
    return folder
