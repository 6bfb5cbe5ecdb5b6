"""The `tracemend` command."""

import sys
from collections.abc import Sequence
from importlib import import_module

from tracemend.cli.options import parser
from tracemend.errors import TracemendError


def run(words: Sequence[str]) -> int:
    """Carry out a command line, and return its exit status."""
    options = parser().parse_args(words)
    try:
        # Each command is imported only when it is run, so that --help is instant.
        import_module(f"tracemend.cli.{options.command or 'dashboard'}").run(options)
    except TracemendError as error:
        print(f"tracemend: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("tracemend: stopped.", file=sys.stderr)
        return 130
    return 0


def main() -> None:
    # A pipe on Windows, or an old locale, can't carry every label.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    sys.exit(run(sys.argv[1:]))
