"""Runs a JSON list of programs from standard input, and writes what each one prints."""

import contextlib
import io
import json
import math
import sys


def checked_repr(value):
    """The language has ints of 64 bits only."""
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise OverflowError
    return repr(value)


def output_of(program):
    output = io.StringIO()
    with contextlib.redirect_stdout(output):
        try:
            exec(program, {"nan": math.nan, "inf": math.inf, "repr": checked_repr})
        except Exception:
            output.write(sys.argv[1])
    return output.getvalue()


json.dump([output_of(program) for program in json.load(sys.stdin)], sys.stdout)
