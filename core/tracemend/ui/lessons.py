"""What the Learn page says and draws of each method."""

from dataclasses import dataclass
from functools import cache
from itertools import pairwise

from tracemend.colours import CLEAN, REPAIRED
from tracemend.logs.event_log import EventLog
from tracemend.logs.files import read_log
from tracemend.models.drawing import as_typed, canvas
from tracemend.samples import SAMPLES


@dataclass(frozen=True)
class Lesson:
    text: str
    chains: tuple[tuple[str, ...], ...]
    """Rows of boxes joined by arrows. Boxes with the same words are one box."""

    def picture(self) -> str:
        graph, ids = canvas(), dict[str, str]()
        for chain in self.chains:
            for box in chain:
                ids.setdefault(box, f"n{len(ids)}")
                graph.node(
                    ids[box], as_typed(box), color=REPAIRED if box == self.chains[0][-1] else CLEAN, penwidth="2"
                )
        graph.edges(dict.fromkeys((ids[one], ids[other]) for chain in self.chains for one, other in pairwise(chain)))
        return graph.source


LESSONS = {
    "two-sided": Lesson(
        "One small network reads the case **up to** the gap, and another reads it **backwards** from the end. Neither "
        "sees the label itself, so every labelled event is a practice question. A reranker then checks the best "
        "guesses against what other cases did around the same time.",
        (
            ("Events before", "Read forwards", "Join", "Reranker", "Label and confidence"),
            ("Events after", "Read backwards", "Join"),
            ("Resource, times, other columns", "Join"),
        ),
    ),
    "lstm": Lesson(
        "The five labels before the gap go through one LSTM, and the five after it through another. Their summaries "
        "and the event's resource decide the label. Hide a neighbour too, and the network sees *missing* there.",
        (
            ("5 labels before", "Two LSTM layers", "Join", "Label and confidence"),
            ("5 labels after", "Two more LSTM layers", "Join"),
            ("Resource", "Join"),
        ),
    ),
    "transformer": Lesson(
        "A case is read like a sentence, with activities as its words. In training, some labels are hidden and "
        "guessed back. Attention lets each position look at every other. It reads labels only: no resource, no times.",
        (("Labels, some masked", "Add positions", "5 layers of attention", "Label and confidence"),),
    ),
    "tgipm": Lesson(
        "Here the **whole event** is lost, not just its label. A case that lacks an activity which its others go "
        "with is incomplete. Fifty guesses at what to insert where are bred for fifty generations, and those that "
        "explain the time gaps best survive.",
        (
            ("Incomplete case", "50 guesses", "Timed fitness", "Event, time and confidence"),
            ("Timed fitness", "Cross and mutate", "50 guesses"),
        ),
    ),
    "frequency": Lesson(
        "Look for the same labelled neighbours in the other cases, and count what stood between them. Hide two "
        "labels in a row, and it has to go by a neighbour that is further away, with fewer cases to count.",
        (("Label before", "Count in other cases", "Commonest label"), ("Label after", "Count in other cases")),
    ),
}


@cache
def airport() -> EventLog:
    return read_log(SAMPLES["airport"].path)


def hidden(case: str, activities: list[str], whole_events: bool) -> EventLog:
    """The airport log without some labels of one case, or without those events."""
    log = airport()
    chosen = (log.table["Case ID"] == case) & log.table["Activity"].isin(activities)
    return log.with_table(
        log.table[~chosen] if whole_events else log.table.assign(Activity=log.table["Activity"].mask(chosen, ""))
    )
