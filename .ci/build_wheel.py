"""Builds the wheel's Python files, which all lie in one package, `prism_agent`.

The scripts import each other by their plain names, so that they can be run and pasted. The wheel's copies import
`prism_agent.NAME` instead, so that a user's own policy.py, agent.py or core/ is neither used nor hidden.
"""

import re
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("core", "worlds", "variants", "examples", "studies", "eqa", "pretrained", "benchmarks")
INIT = '''"""PRISM: `from prism_agent import Agent`."""


def __getattr__(name):  # so that the `prism` command doesn't wait for torch
    if name not in ("Agent", "Decision"):
        raise AttributeError(name)
    from prism_agent import agent

    return getattr(agent, name)
'''


class Hook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        scripts = sorted(root.glob("*.py"))
        ours = "|".join([*FOLDERS, *(script.stem for script in scripts)])

        texts = {"__init__.py": INIT}
        for file in [*scripts, *(file for folder in FOLDERS for file in (root / folder).rglob("*.py"))]:
            text = re.sub(rf"(?m)^( *from )(?=({ours})\b[\w.]* import )", r"\1prism_agent.", file.read_text("utf-8"))
            texts[str(file.relative_to(root))] = re.sub(rf"(?m)^( *)(?=import ({ours})$)", r"\1from prism_agent ", text)

        self.scratch = tempfile.TemporaryDirectory()
        for number, (name, text) in enumerate(texts.items()):
            copy = Path(self.scratch.name, str(number))
            copy.write_text(text, "utf-8")
            build_data["force_include"][str(copy)] = name
