"""Where the dashboard's files are: inside the package when installed from a wheel, else at the top of the checkout."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
APP = _PACKAGE / "_app" if (_PACKAGE / "_app").is_dir() else _PACKAGE.parent.parent
ASSETS = APP / "assets"
