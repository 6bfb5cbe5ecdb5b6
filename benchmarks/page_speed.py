"""Time the dashboard in Chromium, against a server on loopback that this starts and stops.

    python benchmarks/page_speed.py CLEAN_LOG

Each time runs from an action to the moment that its result is on the page.
"""

import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from local_server import serving
from playwright.sync_api import Locator, Page, sync_playwright

import tracemend


def timed(name: str, action: Callable[[], object], result: Locator) -> None:
    began = time.perf_counter()
    action()
    while not result.first.is_visible():  # Playwright's own waiting polls too slowly to time with
        assert time.perf_counter() - began < 300, name
        result.page.wait_for_timeout(25)
    print(f"{name}: {time.perf_counter() - began:.2f} s", flush=True)
    result.page.wait_for_timeout(1500)


def journey(page: Page, address: str, damaged: Path) -> None:
    def button(name: str) -> Locator:
        return page.get_by_role("button", name=name).first

    def open_page(title: str, text: str) -> None:
        timed(
            f"to {title}", page.get_by_test_id("stTopNavLink").filter(has_text=title).last.click, page.get_by_text(text)
        )

    timed("first page, on a fresh server", lambda: page.goto(address), button("Run the demo"))
    page.wait_for_timeout(20_000)
    timed("first page, warm", page.reload, button("Run the demo"))
    timed("demo, to all three models", button("Run the demo").click, page.locator(".stGraphVizChart svg").nth(2))

    open_page("Log", "Or open a sample")
    timed(
        "upload",
        lambda: page.locator("input[type=file]").set_input_files(damaged),
        page.get_by_text("damaged.csv. Columns"),
    )
    open_page("Repair", "Correct labels that look wrong")
    timed("repair", button("Repair").click, page.get_by_text("Least sure first"))
    slider = page.get_by_role("slider").first
    timed("threshold", lambda: slider.press("End"), page.get_by_text("(not applied)"))
    timed("decide", button("Accept").click, page.get_by_text("(accepted)"))
    case = page.get_by_role("textbox", name="Case")
    case.fill("no such case")
    timed("filter", lambda: case.press("Enter"), page.get_by_text("No suggestion passes"))
    case.fill("")
    timed("clear the filter", lambda: case.press("Enter"), page.get_by_text("Least sure first"))
    for title, text in (
        ("Models", "Side by side"),
        ("Export", "The same run"),
        ("Log", "Rows and columns"),
        ("Review", "Least sure"),
    ):
        open_page(title, text)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        tracemend.write_log(tracemend.damage_log(sys.argv[1]).log, damaged := Path(folder, "damaged.csv"))
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        with serving() as (address, _):
            journey(page, f"http://{address}", damaged)


if __name__ == "__main__":
    main()
