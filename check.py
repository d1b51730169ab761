"""The command for checks/models.py, which checks the models of a config: `python check.py --preset paper`."""

from checks.models import ACTIONS, SHOWN, Finding, main, scoring, seeing

__all__ = ["ACTIONS", "SHOWN", "Finding", "main", "scoring", "seeing"]

if __name__ == "__main__":
    main()
