"""One HTML file that tells what a repair did. It loads nothing and runs no script."""

import textwrap
from collections.abc import Mapping

import jinja2

from tracemend.colours import LOGS
from tracemend.damage import Damage
from tracemend.experiments.metrics import scores
from tracemend.logs.quality import BEYOND_REPAIR, inspect_log
from tracemend.models.assessment import Assessment
from tracemend.models.layout import lay_out
from tracemend.repairs import Repair
from tracemend.review.inspection import change_list

_CHANGES_SHOWN = 200


def html_report(
    name: str, repair: Repair, damage: Damage | None, models: Mapping[str, Assessment], commands: str
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("tracemend.review", "."), autoescape=True, trim_blocks=True
    )
    changes = change_list(repair)
    return environment.get_template("report.html").render(
        name=name,
        repair=repair,
        summary=repair.summary(),
        real=scores(repair, damage) if damage else {},
        checks=inspect_log(repair.original).checks,
        beyond_repair=BEYOND_REPAIR,
        by_activity=changes.groupby(["action", "label"])["confidence"]
        .agg(["size", "mean"])
        .sort_values("size", ascending=False)
        .fillna(1),
        changes=changes.sort_values("confidence").head(_CHANGES_SHOWN),
        models=models,
        colours=LOGS,
        lay_out=lay_out,
        wrap=textwrap.wrap,
        commands=commands,
    )
