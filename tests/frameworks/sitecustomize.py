"""Ends each rank before Python takes itself apart, which Gloo's threads now and then answer with an abort."""

import atexit
import os
import sys


@atexit.register
def leave():
    sys.stdout.flush()
    os._exit(hasattr(sys, "last_value"))
