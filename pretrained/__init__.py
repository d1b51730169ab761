"""The shipped adapters, and the script that packs one."""
