"""The examples in the docs run."""

import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.DOTALL)


@pytest.fixture(autouse=True)
def as_in_a_checkout(cli):
    Path("assets").symlink_to(ROOT / "assets")


def test_the_command_lines(cli):
    lines = blocks("cli.md", "sh")[0].splitlines()
    assert [cli(*shlex.split(line)[1:])[0] for line in lines] == [0] * len(lines)
    assert Path("model.bpmn").stat().st_size


def test_the_lessons_homework(cli):
    _, alone, helped = (cli(*shlex.split(line)[1:])[1] for line in blocks("lesson.md", "sh")[0].splitlines())
    assert "never labelled" in alone
    assert "never labelled" not in helped
    assert ["Check credit" in Path(name).read_text() for name in ("alone.csv", "helped.csv")] == [False, True]


def test_every_link_leads_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\((?!https:)([^)#]+)#?([^)]*)\)", page.read_text(encoding="utf-8")):
            content = (page.parent / name).read_bytes().lower().replace(b"`", b"").replace(b" ", b"-")
            assert not anchor or f"#-{anchor}\n".encode() in content


def test_the_python_examples():
    names = {}
    exec("\n".join(blocks("python.md", "python")), names)
    assert names["stricter"].changes.loc[names["least_sure"], "label"] == "Close order"
