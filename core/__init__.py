"""What the scripts' `main` halves share: core/models, core/runs, and the errors, images and hashes that both use."""

from pathlib import Path

VERSION = "0.2.0"  # raise it for each release: a stored run is held to our environments' source only within one
ROOT = Path(__file__).resolve().parent.parent
