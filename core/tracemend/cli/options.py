"""The commands and their options. Nothing heavy may be imported here."""

import argparse
import csv

from tracemend.methods import METHODS
from tracemend.settings import (
    ACTIONS,
    BLANK_READINGS,
    CHOICES,
    DAMAGE_KINDS,
    DAMAGE_PATTERNS,
    MINERS,
    PROTOCOLS,
    THRESHOLDS,
    Mining,
    Settings,
)


def names(text: str) -> tuple[str, ...]:
    """A comma-separated list. A name with a comma in it goes in double quotes."""
    return tuple(name.strip() for name in next(csv.reader([text], skipinitialspace=True), []) if name.strip())


def pair(text: str) -> tuple[str, str]:
    old, new = names(text)
    return old, new


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        prog="tracemend", description="Repair process-mining event logs. With no command, open the dashboard."
    )
    root.add_argument("--port", type=int, help="the dashboard's port (default: 8501, or the next free one)")
    root.add_argument("--no-browser", action="store_true", help="start the dashboard without opening a browser")
    commands = root.add_subparsers(dest="command", metavar="COMMAND")
    for name, summary, add in (
        ("repair", "mend the missing labels, wrong labels or missing events of a log", _repair),
        ("inspect", "report on the quality of a log", lambda command: command.add_argument("log", metavar="LOG")),
        ("damage", "damage a clean log, for an experiment", _damage),
        ("model", "discover a process model, and score it", _model),
        ("compare", "damage clean logs, and see which method repairs them best", _compare),
    ):
        command = commands.add_parser(name, help=summary, description=summary.capitalize() + ".")
        add(command)
        command.add_argument("--json", action="store_true", help="print the result as JSON")
        _reading(command)
    return root


def _in_and_out(command: argparse.ArgumentParser) -> None:
    command.add_argument("log", metavar="LOG", help="CSV, XES, XLSX or Parquet, also in gzip or zip")
    command.add_argument(
        "-o", "--output", required=True, metavar="OUT", help="ends in .csv, .tsv, .xes, .xlsx or .parquet"
    )
    command.add_argument("--seed", type=int, default=0, metavar="N", help="the same seed gives the same result")


def _repair(command: argparse.ArgumentParser) -> None:
    _in_and_out(command)
    command.add_argument("--method", choices=METHODS, default=Settings.method, help="default: %(default)s")
    command.add_argument("--min-confidence", type=float, metavar="P", help="apply only suggestions at least this sure")
    command.add_argument("--fix", type=names, metavar="KIND,...", help=f"{', '.join(ACTIONS)} (default: the first)")
    command.add_argument("--train-on", metavar="CLEAN_LOG", help="learn from this trusted log")
    command.add_argument("--decisions", metavar="FILE", help="apply the decisions that the dashboard saved")
    _method_settings(command)


def _method_settings(command: argparse.ArgumentParser) -> None:
    command.add_argument("--use", type=names, metavar="COLUMN,...", help="the extra columns to read (default: all)")
    group = command.add_argument_group("settings of some methods", "The first choice is the default.")
    for name, choices in CHOICES.items():
        readers = ", ".join(method.name for method in METHODS.values() if name in method.options)
        group.add_argument(f"--{name}", choices=choices, help=f"for {readers}")
    group.add_argument("--window", type=int, metavar="N", help=f"labels to either side, for lstm ({Settings.window})")


def _damage(command: argparse.ArgumentParser) -> None:
    _in_and_out(command)
    amount = command.add_mutually_exclusive_group()
    amount.add_argument("--rate", type=float, metavar="SHARE", help="the share of events to hit (default: 0.3)")
    amount.add_argument("--count", type=int, metavar="N", help="the number of events to hit")
    command.add_argument("--truth", metavar="FILE", help="write the real labels to this .csv or .xlsx file")
    _masking(command)


def _masking(command: argparse.ArgumentParser) -> None:
    command.add_argument("--kind", metavar="KIND,...", help=f"{', '.join(DAMAGE_KINDS)} (default: the first)")
    command.add_argument("--pattern", choices=DAMAGE_PATTERNS, help="how the damage is distributed (default: random)")
    command.add_argument("--one-per-case", action="store_true", help="hit at most one event in a case")
    command.add_argument("--whole-row", action="store_true", help="also empty the resource and the other fields")
    command.add_argument("--activities", type=names, default=(), metavar="NAME,...", help="hit only these activities")
    command.add_argument("--resources", type=names, default=(), metavar="NAME,...", help="hit only their events")
    command.add_argument("--since", metavar="DATE", help="hit only events from then on")
    command.add_argument("--until", metavar="DATE", help="hit only events up to then")


def _model(command: argparse.ArgumentParser) -> None:
    command.add_argument("log", metavar="LOG")
    command.add_argument("--against", metavar="LOG", help="the log to score against (default: LOG as it was recorded)")
    command.add_argument("-o", "--output", metavar="FILE", help="write the model as .bpmn, .pnml or .dot")
    command.add_argument("--map", metavar="FILE", help="write a directly-follows map as DOT")
    command.add_argument("--map-activities", type=float, default=1, metavar="SHARE", help="default: %(default)s")
    command.add_argument("--map-paths", type=float, default=0.2, metavar="SHARE", help="default: %(default)s")
    command.add_argument("--difference", metavar="LOG", help="have the map show what changed since this log")
    _mining(command, "default: split")


def _mining(command: argparse.ArgumentParser, meaning: str) -> None:
    group = command.add_argument_group("mining")
    group.add_argument("--miner", choices=MINERS, help=meaning)
    group.add_argument(
        "--blanks", choices=BLANK_READINGS, help="what to leave out for a missing label (default: the first)"
    )
    for name, (miner, what) in THRESHOLDS.items():
        text = f"{miner}{': ' if miner else ''}{what} (default: {getattr(Mining, name)})"
        group.add_argument(f"--{name.replace('_', '-')}", type=float, metavar="X", help=text)
    group.add_argument(
        "--time-limit", type=float, metavar="SECONDS", help=f"for one model (default: {Mining.time_limit})"
    )


def shares(text: str) -> tuple[float, ...]:
    return tuple(float(share) for share in names(text))


def _compare(command: argparse.ArgumentParser) -> None:
    command.add_argument("logs", nargs="+", metavar="LOG")
    command.add_argument("-o", "--output", metavar="FILE", help="also write the table to this .csv or .xlsx file")
    command.add_argument("--methods", type=names, metavar="NAME,...", help="default: all that can mend this damage")
    command.add_argument("--rates", type=shares, metavar="SHARE,...", help="the shares of events to hit (default: 0.3)")
    command.add_argument("--repeats", type=int, metavar="N", help="runs with other seeds (default: 3)")
    command.add_argument("--seed", type=int, metavar="N", help="of the first repeat")
    command.add_argument("--protocol", choices=PROTOCOLS, help="split learns from the first 80%% of the cases")
    command.add_argument("--keep", type=names, metavar="COLUMN,...", help="read these though they give the label away")
    command.add_argument("--cluster", metavar="ADDRESS", help="make the runs on the Ray cluster at HOST:PORT, or auto")
    _masking(command)
    _method_settings(command)
    _mining(command, "also give the F-scores of this miner's clean, damaged and repaired models")


def _reading(command: argparse.ArgumentParser) -> None:
    group = command.add_argument_group("reading the log", 'Each of these is guessed unless given. "" means none.')
    group.add_argument("--case", metavar="COLUMN")
    group.add_argument("--activity", type=names, metavar="COLUMN,...", help="several columns make one label")
    group.add_argument("--timestamp", metavar="COLUMN", help="the one timestamp, or the end time")
    group.add_argument("--start", metavar="COLUMN", help="the start time")
    group.add_argument("--clock", metavar="COLUMN", help="the time of day, where it has a column of its own")
    group.add_argument("--start-clock", metavar="COLUMN", help="the same for the start")
    group.add_argument("--resource", metavar="COLUMN")
    group.add_argument("--time-format", metavar="FORMAT", help="day-first, month-first, or a strptime pattern")
    group.add_argument(
        "--missing",
        type=names,
        metavar="MARK,...",
        help='more marks for a missing label, beside -, N/A and so on; "" for none',
    )
    group.add_argument("--not-missing", type=names, metavar="MARK,...", help="default marks that are real labels here")
    group.add_argument("--merge", type=pair, action="append", metavar="OLD,NEW", help="rename an activity to another")
    group.add_argument("--separator", metavar="CHARACTER", help=r"between a CSV file's cells; \t is a tab")
    group.add_argument("--encoding", metavar="NAME", help="of a CSV file, such as cp1252")
