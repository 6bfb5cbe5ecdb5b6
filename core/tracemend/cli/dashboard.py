"""`tracemend` with no command."""

from argparse import Namespace

from tracemend.ui.server import serve


def run(options: Namespace) -> None:
    serve(options.port, open_browser=not options.no_browser)
