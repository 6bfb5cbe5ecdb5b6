"""Write the clean log of a random process, as an input that nothing was tuned to.

python benchmarks/random_log.py OUT.csv --events 200000 --activities 60 --columns 10 --seed 1
"""

import argparse
import random
from collections.abc import Callable

import numpy as np
import pandas as pd

Play = Callable[[], list[int]]


def process_of(activities: list[int], rng: random.Random, operator: str = "sequence") -> Play:
    """A random process tree, as a function that plays one case."""
    if len(activities) == 1:
        return lambda: activities
    cut, chance = rng.randrange(1, len(activities)), rng.uniform(0.1, 0.5)
    one, other = (
        process_of(part, rng, *rng.choices(["sequence", "choice", "parallel", "loop"], [6, 3, 1, 1]))
        for part in (activities[:cut], activities[cut:])
    )

    def play() -> list[int]:
        if operator == "choice":
            return one() if rng.random() < chance else other()
        if operator == "loop":
            return one() + (other() + play() if rng.random() < chance else [])
        branches = [one(), other()]
        turns = [0] * len(branches[0]) + [1] * len(branches[1])
        if operator == "parallel":
            rng.shuffle(turns)
        steps = [iter(branch) for branch in branches]
        return [next(steps[turn]) for turn in turns]

    return play


def random_log(events: int, activities: int, columns: int, seed: int) -> pd.DataFrame:
    play, rng = process_of(list(range(activities)), random.Random(seed)), np.random.default_rng(seed)
    labels, lengths = list[int](), []
    while len(labels) < events:
        labels += (trace := play())
        lengths.append(len(trace))
    label, case = np.array(labels), np.repeat(np.arange(len(lengths)), lengths)
    waits = pd.Series(rng.lognormal(rng.uniform(4, 11, activities)[label])).groupby(case).cumsum()
    seconds = 1.7e9 + rng.uniform(0, 3e7, len(lengths))[case] + waits
    table = {
        "case:concept:name": case,
        "concept:name": pd.Series(label).map("Activity {}".format),
        "time:timestamp": pd.to_datetime(seconds.round(), unit="s"),
        "org:resource": pd.Series(label % 5 * 6 + rng.integers(10, size=len(label))).map("R{}".format),
    }
    return pd.DataFrame(
        table | {f"field {at}": rng.integers(3 ** (at % 9 + 1), size=len(label)) for at in range(columns)}
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("output")
    for name, usual in {"events": 200_000, "activities": 60, "columns": 10, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=usual)
    options = parser.parse_args()
    random_log(options.events, options.activities, options.columns, options.seed).to_csv(options.output, index=False)


if __name__ == "__main__":
    main()
