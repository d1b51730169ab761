"""Each script times two sides in one run, checks that they agree, and prints the ratio."""

import ast
import sys
from pathlib import Path

if sys.argv[0] == "-m" and {"-h", "--help"} & set(sys.argv):  # answered here, before the benchmark loads torch
    file = Path(__file__).with_name(sys.orig_argv[-len(sys.argv)].rpartition(".")[2] + ".py")
    if file.exists():
        print(ast.get_docstring(ast.parse(file.read_text("utf-8"))))
        sys.exit()
