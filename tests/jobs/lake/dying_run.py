"""`python dying_run.py N ARGUMENT...` is `nfetc`, killed outright after its Nth commit."""

import itertools
import os
import signal
import sys

from nfetc_jobs.cli import main
from nfetc_jobs.lake import Lake


def die_after(commits, die, patch=setattr):
    counter = itertools.count(1)

    def counted(write):
        def write_then_die(*arguments, **options):
            write(*arguments, **options)
            if next(counter) == commits:
                die()

        return write_then_die

    for name in ("append", "replace_date", "replace_documents"):
        patch(Lake, name, counted(getattr(Lake, name)))


if __name__ == "__main__":
    die_after(int(sys.argv[1]), lambda: os.killpg(0, signal.SIGKILL))
    main(sys.argv[2:])
