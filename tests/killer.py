"""Runs a script into whole/, and then into killed/ with a kill at a seeded moment of each try, until a try ends.

A moment is just before the n-th opening, renaming or removal of a file in the run folder. Each try is a
fork, so that nothing is imported twice. Prints the number of kills.

    python killer.py SEED SCRIPT [arguments]
"""

import itertools
import os
import random
import signal
import sys

from support import call


def die_at(moment):
    count = itertools.count()

    def hook(event, arguments):
        touches = event in ("open", "os.rename", "os.remove", "os.rmdir", "os.mkdir", "os.truncate")
        if touches and "killed" in str(arguments[0]) and next(count) == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(hook)


seed, *arguments = sys.argv[1:]
call(*arguments, "cache=null", "--out", "whole")
rng = random.Random(seed)
for kills in itertools.count():
    moment = rng.randrange(5, 40 + 12 * kills)
    if not os.fork():
        die_at(moment)
        call(*arguments, "--out", "killed")
        os._exit(0)
    if (status := os.waitstatus_to_exitcode(os.wait()[1])) != -signal.SIGKILL:
        print(kills)
        sys.exit(status)
