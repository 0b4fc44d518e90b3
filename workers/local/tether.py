"""`python tether.py PARENT_PID PROGRAM ...` becomes PROGRAM, which Linux kills with its parent.

This is a script because `preexec_fn` can deadlock in a parent that has threads.
"""

import ctypes
import os
import signal
import sys

PR_SET_PDEATHSIG = 1

if __name__ == "__main__":
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    if os.getppid() == int(sys.argv[1]):  # Otherwise the parent died before the tie was made.
        os.execvp(sys.argv[2], sys.argv[2:])
