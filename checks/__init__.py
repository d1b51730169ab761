"""Checks to run before a long job: of the models (`check.py`), and of an environment (`conformance.py`)."""
