"""Each page's empty and error states, and a review from start to end, without a browser."""

import io
import json
import shlex
from pathlib import Path

import openpyxl
import pytest
from streamlit.testing.v1 import AppTest

from helpers import cells, log_of, parcel_csv
from tracemend import Masking, Settings
from tracemend.errors import Cancelled
from tracemend.locations import APP
from tracemend.logs.files import log_bytes
from tracemend.review.report import html_report
from tracemend.samples import SAMPLES
from tracemend.ui import workspace
from tracemend.ui.shell import PAGES

COUNTING = Settings("frequency")


@pytest.fixture
def app():
    return AppTest.from_file(APP / "app.py", default_timeout=120).run()


def visit(app, page):
    app.switch_page(f"pages/{page}.py").run()
    assert not app.exception
    return app


def upload(app, content, name="log.csv", which=0):
    app.file_uploader[which].set_value((name, content, "text/plain")).run()
    assert not app.exception


def press(app, label):
    next(button for button in app.button if button.label == label).click().run()
    assert not app.exception


def texts(app):
    return " ".join(element.value for element in [*app.text, *app.info, *app.success])


def repaired(app, content, settings=COUNTING, masking=None, merges=None):
    work = app.session_state["workspace"]
    work.open("my log.csv", content)
    work.merge(merges or {})
    work.start(settings, masking)
    assert work.run.job.finished.wait(120)
    return work


@pytest.mark.parametrize("page", PAGES)
def test_a_page_opened_too_early_says_what_to_do(app, page):
    assert ("Open a log first." in texts(visit(app, page))) == (page not in ("start", "log", "learn"))


@pytest.mark.parametrize("page", ["review", "models", "export"])
def test_pages_wait_for_a_repair_and_show_why_it_failed(app, page):
    press(visit(app, "log"), "Airport")
    assert "Repair the log first." in texts(visit(app, page))
    repaired(app, b"case,activity\n1,\n1,\n")
    assert "nothing to learn from" in texts(visit(app, page))


def test_an_unreadable_upload_keeps_the_open_log(app):
    press(visit(app, "log"), "Airport")
    upload(app, b"<html></html>")
    assert "HTML page" in texts(app)
    assert "airport.csv" in texts(app)


def test_columns_and_formats_that_cannot_be_guessed_are_asked_for(app):
    upload(visit(app, "log"), b"id,activity,date\n1,A,01/02/2026\n1,B,02/01/2026\n")
    assert "which column holds the case" in texts(app)
    app.selectbox[0].select("id")
    press(app, "Read it this way")
    assert "day or the month first" in texts(app)
    app.selectbox[-1].select("day-first")
    press(app, "Read it this way")
    assert list(app.session_state["workspace"].log.names) == ["B", "A"]


def test_names_that_look_alike_are_merged_as_corrections(app):
    upload(visit(app, "log"), log_of(*[["Open", "Close"]] * 3, ["open ", "Close"]).to_csv(index=False).encode())
    press(app, "Merge")
    row = app.session_state["workspace"].log.table.iloc[6]
    assert list(row[1:]) == ["Open", "corrected", "open ", ""]
    press(app, "Undo the merges")
    assert "open" in app.session_state["workspace"].log.activities


def test_impossible_damage_is_explained(app):
    press(visit(app, "log"), "Airport")
    next(box for box in visit(app, "repair").checkbox if "At most one" in box.label).check().run()
    assert "only 12 can be damaged" in texts(app)


def test_a_comparison_shows_its_failures(app):
    upload(visit(app, "log"), b"case,activity\n1,\n")
    press(visit(app, "compare"), "Compare")
    for _, job in app.session_state["workspace"].trials:
        assert job.finished.wait(120)
    assert "frequency failed" in texts(visit(app, "compare"))


def test_a_log_with_nothing_to_change(app):
    repaired(app, SAMPLES["airport"].path.read_bytes())
    assert "nothing to change" in texts(visit(app, "review"))


def test_the_chart_of_thresholds_marks_the_one_in_use(app):
    repaired(app, SAMPLES["hospital"].path.read_bytes(), Settings("tgipm", ("missing-events",)))
    app.session_state["review tab 2"] = "About this run"
    chart = json.loads(visit(app, "review").get("plotly_chart")[0].proto.spec)
    assert chart["layout"]["shapes"][0]["x0"] == app.slider[0].value / 100 == 0.5


def test_a_model_that_cannot_be_mined_says_why(app):
    work = repaired(app, b"case,activity\n1,A\n1,\n")
    visit(app, "models").radio[0].set_value("drop-cases").run()
    for job in work.models().values():
        assert job.finished.wait(120)
    assert "No case is left" in texts(visit(app, "models"))


@pytest.mark.parametrize(("method", "guess"), [("frequency", "Security check"), ("tgipm", "+ Security check")])
def test_a_student_hides_a_step_and_sees_the_guess(app, method, guess):
    visit(app, "learn").segmented_control[0].set_value(method).run()
    app.pills[0].set_value(["Security check"]).run()
    while not any("Guess" in element.proto.body for element in app.get("html")):
        assert not app.run().exception
        assert not app.info
    assert f">{guess}<" in app.get("html")[-1].proto.body


def test_the_threshold_and_decisions_train_nothing_and_can_be_undone(app):
    work = repaired(app, SAMPLES["orders"].path.read_bytes(), masking=Masking(0.3))
    job, total = work.run.job, len(work.run.repair.changes)
    visit(app, "review").slider[0].set_value(90).run()
    sure = len(work.run.repair.changes)
    assert sure == (job.result.table["confidence"] >= 0.9).sum() < total
    press(app, "Accept")
    assert len(work.run.repair.changes) == sure + 1
    app.segmented_control[0].set_value("all").run()
    press(app, "Reject")
    assert work.run.repair.changes.empty
    press(app, "Undo")
    assert len(work.run.repair.changes) == sure + 1
    assert work.run.job is job


@pytest.mark.parametrize("way_back", ["Back to the repair before", "Cancel"])
def test_a_repair_that_fails_or_is_cancelled_loses_no_review(app, way_back):
    work = repaired(app, SAMPLES["orders"].path.read_bytes(), masking=Masking(0.3))
    work.run.decide({0: None})
    if way_back == "Cancel":
        for seed in (1, 2):
            work.start(Settings("transformer", seed=seed, preset="paper"), Masking(0.3))
    else:
        work.start(Settings(use=("No such column",)), Masking(0.3))
        assert work.run.job.finished.wait(120)
    press(visit(app, "review"), way_back)
    assert work.run.repair.log.blank.sum() == 1
    work.cancel()  # a second tab still shows the button
    assert work.run.repair.log.blank.sum() == 1

    work.start(Settings("transformer", preset="paper"), Masking(0.3))
    work.open_sample("airport")
    assert "Repair the log first." in texts(visit(app, "review"))


def test_saved_decisions_bring_a_review_back_in_a_page_and_in_the_command(app, cli):
    content = SAMPLES["hospital"].path.read_bytes()
    settings, masking = Settings("tgipm", ("missing-events",), seed=2), Masking(0.05, kind="drop", seed=4)
    work = repaired(app, content, settings, masking, {"Therapy session": "Prescribe medicine"})
    work.run.decide({0: None, 1: "X-ray"})
    work.run.set_threshold(0.7)
    saved, wanted, commands = work.saved_review().to_json(), log_bytes(work.run.repair.log, "log.csv"), work.commands()

    later = AppTest.from_file(APP / "app.py", default_timeout=120).run()
    upload(visit(later, "log"), parcel_csv().encode())
    for wrong, cause in (
        (saved, "another log"),
        ("{}", "not a file of decisions"),
        (json.dumps(json.loads(saved) | {"version": 9}), "newer"),
    ):
        upload(visit(later, "export"), wrong.encode())
        assert cause in texts(later)
    upload(visit(later, "log"), content)
    upload(visit(later, "export"), saved.encode())
    assert log_bytes(later.session_state["workspace"].run.repair.log, "log.csv") == wanted

    Path("my log.csv").write_bytes(content)
    Path("decisions.json").write_text(saved, encoding="utf-8")
    assert [cli(*shlex.split(line)[1:])[0] for line in commands.splitlines()] == [0, 0]
    assert cells("repaired.csv").equals(cells(io.BytesIO(wanted)))


def test_text_stays_text_in_a_spreadsheet_and_in_the_report(app):
    labels = ["=1+1", "<script>", "007"]
    work = repaired(app, log_of(*[labels] * 4, ["=1+1", "", "007"]).to_csv(index=False).encode())
    sheet = openpyxl.load_workbook(io.BytesIO(log_bytes(work.run.repair.log, "log.xlsx"))).active
    assert [(cell.value, cell.data_type) for cell in sheet["B"][-3:]] == [(label, "s") for label in labels]
    jobs = work.models()
    assert all(job.finished.wait(120) for job in jobs.values())
    report = html_report(
        "<script>", work.run.repair, None, {name: job.result for name, job in jobs.items()}, work.commands()
    )
    assert "&lt;script&gt;</text>" in report
    assert "<script" not in report


def test_abandoned_work_is_stopped_but_a_refresh_keeps_it(app, monkeypatch):
    monkeypatch.setattr(workspace, "ABANDONED_SECONDS", 0.05)
    work = app.session_state["workspace"]
    work.open_sample("orders")
    work.start(Settings("transformer", preset="paper"), Masking(0.3))
    job = work.run.job
    work.leave()
    work.arrive()
    assert not job.stop.wait(0.3)
    work.leave()
    assert job.finished.wait(120)
    assert isinstance(job.error, Cancelled)


def test_where_a_login_is_set_up_no_page_opens_without_it(app, monkeypatch):
    monkeypatch.setattr("streamlit.user_info._get_user_info", lambda: {"is_logged_in": False})
    for page in PAGES:
        assert [button.label for button in visit(app, page).button] == ["Log in"]
        assert not app.title


@pytest.mark.parametrize(("pattern", "rate"), [("outage", 0.3), ("two-of-three", None)])
def test_a_pattern_of_damage_is_chosen_by_name_and_repeated_by_the_commands(app, pattern, rate):
    press(visit(app, "log"), "Airport")
    next(box for box in visit(app, "repair").selectbox if box.label == "Where it falls").select(pattern).run()
    app.radio[0].set_value("frequency").run()
    press(app, "Repair")
    workspace = app.session_state["workspace"]
    assert workspace.run.job.finished.wait(120)
    assert workspace.run.masking == Masking(rate, pattern=pattern)
    assert f"--pattern={pattern}" in workspace.commands()
    workspace.resume(workspace.saved_review().to_json().encode())
    assert workspace.run.masking.pattern == pattern


def test_the_marks_for_a_missing_label_can_be_added_and_removed(app):
    upload(visit(app, "log"), log_of(["Open", "N/A", "UNKNOWN", "None"]).to_csv(index=False).encode())
    marks = next(box for box in app.multiselect if box.label.startswith("Marks"))
    marks.set_value([*(mark for mark in marks.value if mark != "None"), "UNKNOWN"])
    press(app, "Read it this way")
    assert list(app.session_state["workspace"].log.names) == ["Open", "", "", "None"]
