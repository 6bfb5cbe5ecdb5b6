"""The generated logs that come with Tracemend."""

from dataclasses import dataclass
from pathlib import Path

from tracemend.locations import ASSETS


@dataclass(frozen=True)
class Sample:
    title: str
    summary: str
    path: Path


SAMPLES = {
    "orders": Sample("Orders", "1,000 orders, with choices, loops and parallel work.", ASSETS / "orders.csv.gz"),
    "hospital": Sample("Hospital", "50 visits, ten of which have lost events.", ASSETS / "hospital.csv"),
    "airport": Sample("Airport", "12 passengers: small enough to read whole.", ASSETS / "airport.csv"),
}
