"""Generates the sample logs beside this file: `python assets/generate.py`. Every value in them is made up."""

import csv
import gzip
import io
import random
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

Row = list[str]
FIRST_DAY = datetime(2026, 3, 2, 8)


def airport() -> Iterator[Row]:
    """Twelve passengers, on the ordinary or the priority route. Some have a bag to drop."""
    rng = random.Random(1)
    yield ["Case ID", "Activity", "Timestamp", "Resource"]
    for number in range(1, 13):
        if number % 3 == 0:
            steps = [("Priority check-in", "Priority desk", 4), ("Priority security check", "Fast lane", 5)]
            steps += [("Priority boarding", "Gate", 50)]
        else:
            steps = [("Check-in", "Main desk", 18), *([("Drop bag", "Bag belt", 4)] if number % 2 else [])]
            steps += [("Security check", "Main lane", 22), ("Boarding", "Gate", 65)]
        time = FIRST_DAY + timedelta(minutes=37 * number)
        for activity, resource, minutes in [("Arrive at airport", "Entrance", 0), *steps, ("Take off", "Crew", 25)]:
            time += timedelta(minutes=round(minutes * rng.uniform(0.7, 1.3)))
            yield [f"P{number:02}", activity, f"{time:%Y-%m-%d %H:%M}", resource]


class _Case:
    """One case being played out. `work` maps an activity to its team, that team's size and its usual minutes."""

    def __init__(
        self, rng: random.Random, work: dict[str, tuple[str, int, int]], opened: datetime, patience: int = 15
    ) -> None:
        self.patience = patience  # the usual wait, in minutes
        self.rng, self.work, self.now = rng, work, opened
        self.events: list[tuple[datetime, datetime, str, str]] = []

    def do(self, *activities: str) -> None:
        """Activities one after another, each after a wait."""
        for activity in activities:
            team, size, minutes = self.work[activity]
            start = self.now + timedelta(seconds=round(self.rng.expovariate(1 / (60 * self.patience))) + 30)
            self.now = start + timedelta(seconds=round(60 * minutes * self.rng.lognormvariate(0, 0.35)))
            self.events.append((start, self.now, activity, f"{team} {self.rng.randint(1, size)}"))

    def side_by_side(self, *branches: list[str], stagger: int = 0) -> None:
        """Branches in parallel, each ready `stagger` minutes after the one before."""
        split, ends = self.now, []
        for number, branch in enumerate(branches):
            self.now = split + timedelta(minutes=stagger * number)
            self.do(*branch)
            ends.append(self.now)
        self.now = max(ends)

    def rows(self, case: str, *attributes: str) -> Iterator[Row]:
        for start, end, activity, resource in sorted(self.events):
            yield [case, activity, str(start), str(end), resource, *attributes]


_ORDER_WORK = {
    "Receive order": ("Sales", 4, 6),
    "Check credit": ("Finance", 3, 25),
    "Check stock": ("Warehouse", 6, 15),
    "Ask customer": ("Sales", 4, 10),
    "Revise order": ("Sales", 4, 14),
    "Reject order": ("Sales", 4, 5),
    "Approve large order": ("Manager", 2, 20),
    "Confirm order": ("Sales", 4, 5),
    "Order from supplier": ("Purchasing", 2, 240),
    "Pick goods": ("Warehouse", 6, 35),
    "Pack goods": ("Warehouse", 6, 25),
    "Ship by courier": ("Dispatch", 3, 12),
    "Ship by freight": ("Dispatch", 3, 30),
    "Send invoice": ("Finance", 3, 8),
    "Send reminder": ("Finance", 3, 6),
    "Receive payment": ("Finance", 3, 7),
    "Close order": ("Sales", 4, 3),
}


def orders() -> Iterator[Row]:
    """A thousand orders, with choices, two loops and parallel work."""
    rng = random.Random(2)
    yield ["Case ID", "Activity", "Start time", "End time", "Resource", "case:amount", "case:channel"]
    for number in range(1, 1001):
        case = _Case(rng, _ORDER_WORK, FIRST_DAY + timedelta(minutes=170 * number + rng.randint(0, 120)))
        amount, channel = round(rng.lognormvariate(6.6, 0.9)), rng.choice(["Web", "Web", "Phone", "Partner"])
        case.do("Receive order")
        case.side_by_side(["Check credit"], ["Check stock"])
        while rng.random() < (0.35 if channel == "Phone" else 0.15):
            case.do("Ask customer", "Revise order")
        if rng.random() < 0.12:
            case.do("Reject order")
        else:
            case.do(*(["Approve large order"] if amount > 1500 else []), "Confirm order")
            supply = ["Order from supplier"] if rng.random() < 0.2 else []
            shipping = "Ship by freight" if amount * rng.uniform(0.6, 1.4) > 1200 else "Ship by courier"
            case.side_by_side([*supply, "Pick goods", "Pack goods", shipping], ["Send invoice"])
            case.now += timedelta(days=rng.randint(2, 12))
            while rng.random() < 0.25:
                case.do("Send reminder")
                case.now += timedelta(days=rng.randint(2, 7))
            case.do("Receive payment")
        case.do("Close order")
        yield from case.rows(f"O-{number:04}", str(amount), channel)


_HOSPITAL_WORK = {
    "Register patient": ("Reception", 2, 8),
    "Triage": ("Nurse", 4, 12),
    "Assign doctor": ("Reception", 2, 5),
    "Examine": ("Doctor", 3, 25),
    "Blood test": ("Laboratory", 2, 60),
    "X-ray": ("Radiology", 2, 20),
    "Diagnose": ("Doctor", 3, 15),
    "Prescribe medicine": ("Doctor", 3, 10),
    "Therapy session": ("Therapist", 2, 55),
    "Prepare bill": ("Billing", 2, 40),
    "Write discharge summary": ("Doctor", 3, 20),
    "Take payment": ("Billing", 2, 7),
    "Discharge": ("Nurse", 4, 10),
}


def hospital(seed: int = 3, incomplete: int = 10) -> Iterator[Row]:
    """Fifty visits with one choice and parallel work. Some of them have lost one to three events."""
    rng, loss = random.Random(seed), random.Random(seed + 1)
    damaged = loss.sample(range(1, 51), incomplete)
    yield ["Case ID", "Activity", "Start time", "End time", "Resource"]
    for number in range(1, 51):
        case = _Case(rng, _HOSPITAL_WORK, FIRST_DAY + timedelta(hours=24 * number + rng.randint(0, 4)), patience=2)
        case.do("Register patient", "Triage", "Assign doctor", "Examine")
        case.side_by_side(["Blood test"], ["X-ray"], stagger=8)
        case.do("Diagnose", rng.choice(["Prescribe medicine", "Therapy session"]))
        case.side_by_side(["Prepare bill"], ["Write discharge summary"], stagger=8)
        case.do("Take payment", "Discharge")
        rows = list(case.rows(f"V{number:02}"))
        lost = loss.sample(rows, loss.randint(1, 3)) if number in damaged else []
        yield from (row for row in rows if row not in lost)


def write_samples(folder: Path) -> None:
    for name, rows in (("airport.csv", airport()), ("orders.csv.gz", orders()), ("hospital.csv", hospital())):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(rows)
        data = text.getvalue().encode()
        (folder / name).write_bytes(gzip.compress(data, mtime=0) if name.endswith(".gz") else data)


if __name__ == "__main__":
    write_samples(Path(__file__).parent)
