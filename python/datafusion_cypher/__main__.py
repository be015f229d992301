"""The `dfcypher` command."""

import signal
import sys

from ._native import _run_command


def main() -> None:
    # Python's own handler would only note a Ctrl-C, and act on it once the command has ended.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    sys.exit(_run_command(["dfcypher", *sys.argv[1:]]))


if __name__ == "__main__":
    main()
