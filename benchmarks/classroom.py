"""A class on one server: `python benchmarks/classroom.py`. It starts a server on loopback, and stops it again.

1. Thirty visitors run the demo at once, while three others repair logs of their own.
2. The training worker is killed in the middle of one visitor's job, with another's waiting.
3. One visitor runs a hundred different repairs, while the server's memory is watched.

Visitors speak Streamlit's own protocol, as a browser does. Thirty-three real browsers would measure the browsers.
"""

import asyncio
import time
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import requests
from local_server import serving
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg
from streamlit.proto.WidgetStates_pb2 import WidgetState
from websockets.asyncio.client import connect

import tracemend
from tracemend.logs.files import log_bytes
from tracemend.samples import SAMPLES

_PATIENCE = 300


class Visitor:
    def __init__(self, address: str, answers: list[float]) -> None:
        self._address, self._answers = address, answers
        self._page, self._session, self._timer = "", "", (0.0, "")
        self.shown: list[Any] = []

    async def arrive(self, page: str = "") -> Visitor:
        self._socket = await connect(
            f"ws://{self._address}/_stcore/stream", max_size=None, proxy=None, ping_interval=None
        )
        await self.run(page=page)
        return self

    async def _next(self) -> ForwardMsg:
        return ForwardMsg.FromString(await asyncio.wait_for(self._socket.recv(decode=False), _PATIENCE))

    async def run(self, *widgets: WidgetState, page: str | None = None, fragment: str = "") -> None:
        """Ask for a run of the page, and time it until the last of its answer is in."""
        request, began = BackMsg(), time.perf_counter()
        state = request.rerun_script
        state.widget_states.widgets.extend(widgets)
        state.page_name, state.page_script_hash, state.fragment_id = (
            page or "",
            self._page if page is None else "",
            fragment,
        )
        await self._socket.send(request.SerializeToString())
        while (
            kind := (message := await self._next()).WhichOneof("type")
        ) != "script_finished" or message.script_finished == ForwardMsg.FINISHED_EARLY_FOR_RERUN:
            if kind == "script_finished":  # a fragment asked for the whole page
                fragment = ""
            elif kind == "new_session" and not fragment:
                self._session, self._timer, self.shown = message.new_session.initialize.session_id, (0, ""), []
            elif kind == "navigation":
                self._page = message.navigation.page_script_hash
            elif kind == "auto_rerun":
                self._timer = message.auto_rerun.interval, message.auto_rerun.fragment_id
            elif kind == "delta" and message.delta.HasField("new_element"):
                self.shown.append(message.delta.new_element)
        self._answers.append(time.perf_counter() - began)
        assert not self.all("exception"), self.all("exception")

    def all(self, kind: str) -> list[Any]:
        return [getattr(element, kind) for element in self.shown if element.WhichOneof("type") == kind]

    async def press(self, label: str, *others: WidgetState) -> None:
        button = next(button for button in self.all("button") if button.label == label)
        await self.run(WidgetState(id=button.id, trigger_value=True), *others)

    async def wait(self) -> None:
        """Keep looking, as the page's timer would, until the page has nothing left to wait for."""
        deadline = time.monotonic() + _PATIENCE
        while self._timer[1]:
            assert time.monotonic() < deadline
            await asyncio.sleep(self._timer[0])
            await self.run(fragment=self._timer[1])

    async def upload(self, content: bytes) -> None:
        request = BackMsg()
        request.file_urls_request.MergeFrom(
            type(request.file_urls_request)(request_id="1", file_names=["own.csv"], session_id=self._session)
        )
        await self._socket.send(request.SerializeToString())
        while not (message := await self._next()).HasField("file_urls_response"):
            pass
        urls = message.file_urls_response.file_urls[0]

        def put() -> None:
            with requests.Session() as web:
                web.trust_env = False
                token = str(web.get(f"http://{self._address}/_stcore/health").cookies["_streamlit_xsrf"])
                files = {"file": ("own.csv", content)}
                web.put(
                    f"http://{self._address}{urls.upload_url}", files=files, headers={"X-Xsrftoken": token}
                ).raise_for_status()

        await asyncio.to_thread(put)
        state = WidgetState(id=self.all("file_uploader")[0].id)
        state.file_uploader_state_value.uploaded_file_info.add(name="own.csv", file_id=urls.file_id, file_urls=urls)
        await self.run(state)

    async def start_repair(self, blanks: int, sample: Path = SAMPLES["orders"].path, seed: int = 0) -> None:
        await self.run(page="log")
        await self.upload(
            log_bytes(tracemend.damage_log(sample, tracemend.Masking(count=blanks, seed=seed)).log, "own.csv")
        )
        await self.press("Next: repair")
        await self.press("Repair")

    def figure(self, label: str) -> str:
        return next(metric.body for metric in self.all("metric") if metric.label == label)


async def demo(visitor: Visitor) -> None:
    await visitor.press("Run the demo")
    await visitor.wait()
    assert len(visitor.all("graphviz_chart")) == 3
    await asyncio.sleep(5)  # a look at the models
    await visitor.run(page="review")
    assert visitor.figure("Filled") == "3,196"


async def finish_own(visitor: Visitor, blanks: int) -> None:
    await visitor.wait()
    assert visitor.figure("Filled") == str(blanks), "a result went to the wrong visitor"


async def own(visitor: Visitor, blanks: int) -> None:
    await visitor.start_repair(blanks)
    await finish_own(visitor, blanks)


async def classroom(address: str, server: psutil.Process) -> None:
    answers: list[float] = []
    teacher = await Visitor(address, []).arrive()
    await asyncio.sleep(15)  # the workers warm up before the class begins
    visitors = await asyncio.gather(*(Visitor(address, answers).arrive() for _ in range(33)))
    began = time.perf_counter()
    await asyncio.gather(*(own(visitor, 500 + at) for at, visitor in enumerate(visitors[:3])), *map(demo, visitors[3:]))
    median, slow, worst = np.quantile(answers, [0.5, 0.95, 1])
    print(f"class done in {time.perf_counter() - began:.0f} s, with {len(answers)} answers")
    print(f"median {median:.2f} s, 95th percentile {slow:.2f} s, worst {worst:.2f} s", flush=True)

    await visitors[0].start_repair(600)
    await visitors[1].start_repair(601)
    next(child for child in server.children() if "for_training" in child.cmdline()[-1]).kill()
    await asyncio.gather(visitors[0].wait(), finish_own(visitors[1], 601))
    assert any("worker process ended" in text.body for text in visitors[0].all("text"))
    await visitors[3].run(page="review")
    assert visitors[3].figure("Filled") == "3,196"
    print("the killed worker failed its own job only", flush=True)

    for number in range(1, 101):
        await teacher.start_repair(10, SAMPLES["airport"].path, seed=number)
        await finish_own(teacher, 10)
        if number % 20 == 0:
            memory = sum(process.memory_info().rss for process in (server, *server.children()))
            print(f"after {number} jobs: {memory / 1e6:.0f} MB", flush=True)


if __name__ == "__main__":
    with serving() as started:
        asyncio.run(classroom(*started))
