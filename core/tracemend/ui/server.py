"""Starting the dashboard from Python."""

from streamlit.web import cli

from tracemend.locations import APP


def serve(port: int | None, open_browser: bool) -> None:
    """Serve until stopped.

    `st.App.run` would look for .streamlit/config.toml beside the `tracemend` script, miss it, and so listen on every
    interface. `streamlit run` looks beside app.py.
    """
    options = [*([f"--server.port={port}"] if port else []), *([] if open_browser else ["--server.headless=true"])]
    cli.main(["run", str(APP / "app.py"), *options], prog_name="streamlit")
