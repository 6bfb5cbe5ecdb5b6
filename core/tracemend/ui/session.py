"""What the server keeps: workers for everyone, and a workspace for each browser.

A workspace is found again after a refresh through a random token in a cookie. The token is never in an address,
so a shared link or a projected screen gives nobody else the way in.
"""

import os
import re
import secrets
import threading

import streamlit as st
from cachetools import TTLCache

from tracemend.jobs.pool import Pool
from tracemend.ui.workspace import Pools, Workspace

KEPT = "kept:"
"""A widget whose key starts like this keeps its value across a refresh."""
_COOKIE = "tracemend"
_WORKSPACE_BYTES = 4 * 1024**3
_IDLE_SECONDS = 8 * 3600


@st.cache_resource(show_spinner=False, on_release=Pools.close)
def pools() -> Pools:
    # One training keeps two cores busy. Models have workers of their own, and so never wait for a training.
    workers = min(max((os.cpu_count() or 1) // 2, 1), 4)
    return Pools(Pool(workers, "tracemend.jobs.warmup:for_training"), Pool(workers, "tracemend.jobs.warmup:for_models"))


@st.cache_resource(show_spinner=False)
def _workspaces() -> tuple[TTLCache[tuple[object, str], Workspace], threading.Lock]:
    return TTLCache(
        _WORKSPACE_BYTES, _IDLE_SECONDS, getsizeof=lambda work: min(work.size, _WORKSPACE_BYTES)
    ), threading.Lock()


@st.cache_resource(show_spinner=False, scope="session", on_release=Workspace.leave)
def _visit(_work: Workspace, identity: int) -> Workspace:
    """Streamlit releases this when the tab disconnects."""
    _work.arrive()
    return _work


def workspace() -> Workspace:
    state, (kept, lock) = st.session_state, _workspaces()
    with lock:
        if "workspace" not in state:
            token = st.context.cookies.get(_COOKIE)
            state["token"] = (
                token if isinstance(token, str) and re.fullmatch("[0-9a-f]{64}", token) else secrets.token_hex(32)
            )
        # Behind a login, the next user of a shared browser gets a workspace of their own.
        key = st.user.get("sub"), state["token"]
        if "workspace" not in state:
            state["workspace"] = kept.get(key) or Workspace(pools())
            state.update(state["workspace"].widgets)
        work = kept[key] = state["workspace"]
    work.widgets.update({name: state[name] for name in state if str(name).startswith(KEPT)})
    _visit(work, id(work))
    return work


def remember_browser() -> None:
    if st.context.cookies.get(_COOKIE) != (token := st.session_state["token"]):
        secure = '(location.protocol === "https:" ? "; Secure" : "")'
        script = f'<script>document.cookie = "{_COOKIE}={token}; path=/; SameSite=Strict" + {secure}</script>'
        st.html(script, unsafe_allow_javascript=True)
