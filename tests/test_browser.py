"""Whole journeys in a real browser, against a real server. TRACEMEND_COMMAND picks another installation to test."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from helpers import BLANKS, cells, log_of, parcel_csv

CHROMIUM = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
COMMAND = os.environ.get("TRACEMEND_COMMAND") or str(Path(sys.executable).with_name("tracemend"))
APP = Path(__file__).parent.parent / "app.py"
expect.set_options(timeout=90_000)


def listening(host, port):
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex((host, port)) == 0


@contextmanager
def serving(words, folder):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    process = subprocess.Popen([*words, str(port)], cwd=folder)
    try:
        while not listening("127.0.0.1", port):
            assert process.poll() is None
            time.sleep(0.1)
        yield port
    finally:
        process.terminate()
        process.wait(30)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving([COMMAND, "--no-browser", "--port"], tmp_path_factory.mktemp("elsewhere")) as port:
        yield f"http://127.0.0.1:{port}"


@pytest.fixture(scope="module")
def browser():
    if not CHROMIUM:
        assert not os.environ.get("CI"), "CI must run the browser tests"
        pytest.skip("Chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1280, "height": 720})
    context.set_default_timeout(90_000)
    page, outside = context.new_page(), []

    def only_loopback(route):
        outside.append(route.request.url)
        route.abort()

    context.route(lambda url: url.startswith("http") and not url.startswith("http://127.0.0.1:"), only_loopback)
    yield page
    assert page.get_by_test_id("stException").count() == 0
    context.close()
    assert outside == [], "the dashboard must work offline and send no statistics"


def settled(page):
    """Until a run ends, the page before it is still partly there, and its widgets are about to be replaced."""
    expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")


def press(page, name):
    # Case matters, or "Repair" would also find "Next: repair".
    button = page.get_by_role("button", name=re.compile(re.escape(name))).first
    expect(button).to_be_enabled()
    settled(page)
    button.click()


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux answers on all of 127.0.0.0/8")
@pytest.mark.parametrize(
    "words",
    [
        [COMMAND, "--no-browser", "--port"],
        [sys.executable, "-m", "streamlit", "run", str(APP), "--server.headless=true", "--server.port"],
    ],
)
def test_the_server_listens_on_loopback_only_however_it_is_started(tmp_path, words):
    with serving(words, tmp_path) as port:
        assert not listening("127.0.0.2", port)  # a server on every interface would answer here too


def go_to(page, title):
    page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click()
    expect(page.get_by_role("heading", name=title, exact=True)).to_be_visible()


def download(page, button):
    expect(page.get_by_role("button", name="HTML report")).to_be_enabled()  # the page reruns until the models are in
    with page.expect_download() as started:
        press(page, button)
    return started.value.path()


def test_a_direct_link_works_on_a_fresh_server(server, page):
    page.goto(f"{server}/review")
    expect(page.get_by_text("Open a log first.")).to_be_visible()
    page.get_by_role("link", name="Go to Log").click()
    expect(page.get_by_text("Or open a sample")).to_be_visible()


def test_the_theme_and_the_logo_come_along(server, page):
    page.goto(server)
    expect(page.get_by_role("button", name="Run the demo")).to_have_css("background-color", "rgb(0, 114, 178)")
    expect(page.get_by_test_id("stHeaderLogo")).to_be_visible()


def test_the_command_repairs_a_file_in_any_folder(tmp_path):
    (tmp_path / "parcels.csv").write_text(parcel_csv(), encoding="utf-8")
    subprocess.run([COMMAND, "repair", "parcels.csv", "-o", "repaired.csv"], cwd=tmp_path, check=True)
    repaired = cells(tmp_path / "repaired.csv").query("`repair:action` == 'filled'")
    assert dict(zip(repaired["Case ID"], repaired["Activity"], strict=True)) == BLANKS


def test_one_click_runs_a_sample_to_its_models(server, page):
    page.goto(server)
    press(page, "Run the demo")
    pictures = page.get_by_test_id("stGraphVizChart")
    expect(pictures.filter(has_text="Receive order")).to_have_count(3)
    expect(page.get_by_test_id("stPlotlyChart")).to_contain_text("Repaired")
    page.get_by_role("tab", name="What the repair changed").click()
    expect(pictures.filter(has_text="−")).to_have_count(1)
    go_to(page, "Export")
    assert "Receive order" in download(page, "HTML report").read_text(encoding="utf-8")


def test_an_overruled_suggestion_survives_a_refresh_and_is_in_the_file(server, browser, page, tmp_path):
    (tmp_path / "parcels.csv").write_text(parcel_csv(separator=";"), encoding="utf-8")
    page.goto(f"{server}/log")
    page.locator("input[type=file]").set_input_files(tmp_path / "parcels.csv")
    press(page, "Next: repair")
    expect(page.get_by_text("Fill the 3 missing labels")).to_be_visible()
    press(page, "Repair")
    expect(page.get_by_text("Least sure first: 3 of 3")).to_be_visible()
    settled(page)
    page.get_by_role("textbox", name="Case").fill("007")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Least sure first: 1 of 1")).to_be_visible()
    press(page, "Relabel")
    press(page, "Use this label")  # Close, the first in the list
    expect(page.get_by_text("(relabelled)")).to_be_visible()

    page.reload()
    expect(page.get_by_text("(relabelled)")).to_be_visible()
    with browser.new_context() as elsewhere:
        visitor = elsewhere.new_page()
        visitor.goto(page.url)
        expect(visitor.get_by_text("Open a log first.")).to_be_visible()

    go_to(page, "Export")
    repaired = cells(download(page, "CSV"), sep=";").query("`repair:action` == 'filled'")
    assert dict(zip(repaired["Case ID"], repaired["Activity"], strict=True)) == BLANKS | {"007": "Close"}


def test_two_methods_are_compared(server, page):
    page.goto(f"{server}/log")
    press(page, "Airport")
    expect(page.get_by_text("airport.csv")).to_be_visible()
    go_to(page, "Compare")
    press(page, "Compare")
    expect(page.get_by_text("4 of 4 runs done")).to_be_visible()
    for method in ("two-sided", "frequency"):
        expect(page.get_by_test_id("stPlotlyChart").filter(has_text=method)).to_have_count(2)


def test_labels_appear_as_typed(server, page, tmp_path):
    labels = ["<b>x</b>", "**x**:red[x]", "a\\n&amp;", '"审批":1']
    log_of(*[labels] * 6, [labels[0], "", *labels[2:]]).to_csv(tmp_path / "odd.csv", index=False)
    page.goto(f"{server}/log")
    page.locator("input[type=file]").set_input_files(tmp_path / "odd.csv")
    page.get_by_role("tab", name="Activities").click()
    for label in labels:
        expect(page.get_by_test_id("stPlotlyChart")).to_contain_text(label)
    press(page, "Next: repair")
    page.get_by_text("frequency", exact=True).click()
    press(page, "Repair")
    for label in labels:
        expect(page.get_by_test_id("stHtml").filter(has_text="After")).to_contain_text(label)
    go_to(page, "Models")
    for label in labels:
        expect(page.get_by_test_id("stGraphVizChart").last.locator("svg")).to_contain_text(label)
