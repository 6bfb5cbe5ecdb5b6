"""One colour for each thing throughout, from Okabe and Ito's palette for colour-blind readers."""

CLEAN, DAMAGED, REPAIRED = "#2B8FCB", "#D55E00", "#009E73"
REMOVED, ADDED = DAMAGED, REPAIRED
NEUTRAL = "#858B94"
LOGS = {"Clean": CLEAN, "Damaged": DAMAGED, "Repaired": REPAIRED}
OTHERS = ("#CC79A7", "#E69F00", "#56B4E9", NEUTRAL, "#7F5FC9")
"""For series that are none of the three logs, such as methods."""
