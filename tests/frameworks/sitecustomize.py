"""Ends a PyTorch rank before Python takes itself apart, which Gloo's threads now and then answer with an abort."""

import atexit
import os
import sys


@atexit.register
def leave():
    if "torch" in sys.modules:
        os._exit(hasattr(sys, "last_value"))
