"""Runs: settings, the command line, records, the run folder and the report."""
