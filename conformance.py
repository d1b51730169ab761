"""The command for checks/environment.py: `python conformance.py --env my_env.py:MyEnv`."""

from checks.environment import KEYS, MAX_STEPS, faults_of, is_over, is_text, main, problems, walk

__all__ = ["KEYS", "MAX_STEPS", "faults_of", "is_over", "is_text", "main", "problems", "walk"]

if __name__ == "__main__":
    main()
