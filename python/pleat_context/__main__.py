"""The `pleat` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command line, and returns its exit code."""
    # Python's handler only sets a flag, which nothing would look at until the command had ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    # `pleat install` finds the command by the first of these.
    return _native.run_command(sys.argv)


if __name__ == "__main__":
    sys.exit(main())
