"""A review saved as JSON: the request behind it and the user's decisions. docs/formats.md describes the file."""

import hashlib
import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import pandas as pd

from tracemend.damage import Masking
from tracemend.errors import SettingsError, TracemendError
from tracemend.logs.event_log import EventLog
from tracemend.repairs import Repair
from tracemend.settings import INSERTED, Settings

FORMAT, VERSION = "tracemend-decisions", 1
_KEY = ["case", "step", "action", "inserts"]


def digest(log: EventLog) -> str:
    """Names a log by its cases and labels alone, so that it doesn't depend on the file's format or on this program."""
    content = [log.case_ids.tolist(), log.case.tolist(), log.names.tolist()]
    return hashlib.sha256(json.dumps(content, separators=(",", ":")).encode()).hexdigest()


def _keys(table: pd.DataFrame) -> pd.DataFrame:
    """What tells one suggestion from another. One gap can have several, so an insertion's label is part of it."""
    return table.assign(inserts=table["label"].where(table["action"] == INSERTED, ""))[_KEY]


@dataclass(frozen=True)
class SavedReview:
    opened_log: str
    repaired_log: str
    """Digests of the log as it was opened, and as the method got it after merging and damage."""
    settings: Settings
    masking: Masking | None = None
    merges: dict[str, str] = field(default_factory=dict)
    min_confidence: float | None = None
    decisions: list[dict[str, Any]] = field(default_factory=list)

    @classmethod
    def of(cls, repair: Repair, opened: EventLog, merges: dict[str, str], masking: Masking | None) -> SavedReview:
        keys = _keys(repair.suggestions.table.loc[list(repair.decisions)]).to_dict("records")
        decisions = [key | {"label": label} for key, label in zip(keys, repair.decisions.values(), strict=True)]
        digests = digest(opened), digest(repair.original)
        return cls(*digests, repair.suggestions.settings, masking, merges, repair.min_confidence, decisions)

    def to_json(self) -> str:
        data = {"format": FORMAT, "version": VERSION, **asdict(self)}
        del data["settings"]["device"]  # a review must open on a machine without a GPU too
        if self.masking and self.masking.pattern == Masking.pattern:
            del data["masking"]["pattern"]  # the key is optional
        return json.dumps(data, default=str, ensure_ascii=False, indent=1)

    @classmethod
    def from_json(cls, content: bytes) -> SavedReview:
        def record(kind: type, fields: dict[str, Any]) -> Any:
            return kind(**{name: tuple(value) if isinstance(value, list) else value for name, value in fields.items()})

        try:
            data = json.loads(content)
            if data.pop("format") != FORMAT:
                raise KeyError("format")
            if (version := data.pop("version")) != VERSION:
                raise SettingsError(f"These decisions are in format version {version!r}, from a newer Tracemend.")
            saved = cls(
                **data
                | {
                    "settings": record(Settings, data["settings"]),
                    "masking": data["masking"] and record(Masking, data["masking"]),
                }
            )
            kinds = {"case": str, "step": int, "action": str, "inserts": str, "label": str | None}
            well_typed = all(isinstance(one[name], kind) for one in saved.decisions for name, kind in kinds.items())
            if not (
                well_typed
                and all(isinstance(name, str) for name in saved.merges.values())
                and 0 <= (saved.min_confidence or 0) <= 1
            ):
                raise TypeError
            hash((saved.settings, saved.masking))
        except TracemendError:
            raise
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
            raise SettingsError("This is not a file of decisions that Tracemend saved, or it is damaged.") from error
        return saved

    def require_log(self, log: EventLog, expected: str) -> None:
        if digest(log) != expected:
            raise SettingsError("These decisions were made on another log, or on this one read with other columns.")

    def applied_to(self, repair: Repair) -> Repair:
        """The repair with these decisions. Those that it has no suggestion for are counted in a note."""
        saved = pd.DataFrame(self.decisions, columns=[*_KEY, "label"]).astype(
            dict.fromkeys(_KEY, "str") | {"step": int}
        )
        found = _keys(repair.suggestions.table).reset_index(names="row").merge(saved, on=_KEY).drop_duplicates("row")
        found = found[found["label"].isna() | found["label"].isin(repair.suggestions.parts.index)]
        decisions = {
            row: label if isinstance(label, str) else None
            for row, label in zip(found["row"], found["label"], strict=True)
        }
        suggestions = repair.suggestions
        if (unused := len(saved) - len(decisions)) > 0:
            note = f"{unused:,} of the saved decisions were not applied: this run did not make their suggestions."
            suggestions = replace(suggestions, notes=(*suggestions.notes, note))
        return replace(repair, suggestions=suggestions, decisions=decisions)
