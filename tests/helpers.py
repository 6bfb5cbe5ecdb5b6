import csv
import io
import random
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd

STEPS = ["Open", "Vérifier", "Weigh, wrap", "Send", "Close"]
BLANKS = {"007": "Vérifier", "NA": "Weigh, wrap", "7": "Send"}
HEADER = ["Case ID", "Activity", "Timestamp", "Resource"]


def parcel_rows():
    """Thirty cases of five steps in shuffled rows, with one label missing in each case of BLANKS."""
    rng, rows = random.Random(0), []
    for number, case in enumerate([*BLANKS, *(f"c{n}" for n in range(27))]):
        time = datetime(2026, 1, 25, 7) + timedelta(hours=13 * number)
        for step in STEPS:
            time += timedelta(minutes=rng.randint(300, 2000))
            rows.append([case, "" if BLANKS.get(case) == step else step, time, f"R{rng.randint(1, 3)}"])
    rng.shuffle(rows)
    return rows


def parcel_csv(when=str, separator=",", header=HEADER, mark="", newline="\n"):
    text = io.StringIO()
    rows = [[case, label or mark, when(time), resource] for case, label, time, resource in parcel_rows()]
    csv.writer(text, delimiter=separator, lineterminator=newline).writerows([header, *rows])
    return text.getvalue()


def traces(log):
    return {case: list(log.names[log.case == number]) for number, case in enumerate(log.case_ids)}


def log_of(*sequences):
    """A table with no times. Each letter of a sequence is an activity, and _ a missing label."""
    rows = [(f"c{number}", label) for number, labels in enumerate(sequences) for label in labels]
    return pd.DataFrame(rows, columns=["case", "activity"])


def cells(path, **options):
    return pd.read_csv(path, dtype=str, keep_default_na=False, **options)


def right(repair, damage):
    """For each applied change, whether it restores the truth."""
    changes = repair.changes
    return np.asarray(changes["label"] == changes["event"].map(damage.truth.set_index("event")["label"]))


def in_zones(time):
    return time.replace(tzinfo=UTC).astimezone(timezone(timedelta(hours=time.minute % 19 - 9.5))).isoformat()


SPELLINGS = {
    "iso with offsets": in_zones,
    "zulu": "{:%Y-%m-%dT%H:%M:%S.000Z}".format,
    "slashes": "{:%Y/%m/%d %H:%M:%S.000}".format,
    "day first": "{:%d.%m.%Y %H:%M}".format,
    "month first": "{:%m/%d/%Y %I:%M %p}".format,
    "unpadded": lambda time: f"{time.month}/{time.day}/{time:%y} {time.hour}:{time:%M}",
    "colon": "{:%d-%m-%Y:%H.%M}".format,
    "month names": "{:%d-%b-%Y %H:%M}".format,
    "long": "{:%A, %B %d, %Y %H:%M}".format,
    "packed": "{:%Y%m%d%H%M%S}".format,
    "seconds": lambda time: int(time.replace(tzinfo=UTC).timestamp()),
    "milliseconds": lambda time: int(time.replace(tzinfo=UTC).timestamp()) * 1000,
    "spreadsheet days": lambda time: (time - datetime(1899, 12, 30)) / timedelta(days=1),
}
