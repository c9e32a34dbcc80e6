"""Times the work named on each line of standard input: a function of work.py, its size and any model."""

import gc
import sys

import work
from timing import measure

print("ready", flush=True)
for line in sys.stdin:
    name, size, *model = line.split()
    forms = [(measure(step), float(check), form) for form, step, check in getattr(work, name)(int(size), *model)]
    gc.collect()
    print(*min(forms), flush=True)
