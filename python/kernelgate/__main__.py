"""Starts the `kernelgate` command, which is a program of its own within this package."""

import os
import signal
import sys
from pathlib import Path

from . import _core


def main() -> None:
    # Python ignores these two, and the command's children would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    command = Path(_core.__file__).parent / "bin" / "kernelgate"
    os.execv(command, ["kernelgate", *sys.argv[1:]])


if __name__ == "__main__":
    main()
