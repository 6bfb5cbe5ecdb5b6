"""A dashboard on a free loopback port, for as long as a benchmark needs it."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager

import psutil
from measuring import TRACEMEND


@contextmanager
def serving() -> Iterator[tuple[str, psutil.Process]]:
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    command = [TRACEMEND, "--no-browser", "--port", str(port)]
    server = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    try:
        for _ in range(300):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield f"127.0.0.1:{port}", psutil.Process(server.pid)
    finally:
        server.terminate()
