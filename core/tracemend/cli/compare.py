"""`tracemend compare`"""

from argparse import Namespace
from dataclasses import replace

import pandas as pd

from tracemend.cli.common import from_options, progress_bar, read, require_new_files, show
from tracemend.damage import Masking
from tracemend.errors import SettingsError, TracemendError
from tracemend.experiments.comparison import compare
from tracemend.experiments.trials import Grid
from tracemend.logs.files import TABLE_SUFFIXES, require_suffix, write_table
from tracemend.settings import Mining, Settings


def run(options: Namespace) -> None:
    require_new_files(options.logs, [options.output])
    if options.output:
        require_suffix(options.output, TABLE_SUFFIXES)
    grid = replace(
        from_options(Grid, options), masking=from_options(Masking, options), settings=from_options(Settings, options)
    )
    if options.rates and grid.masking.is_regular:
        raise SettingsError(f"--pattern {options.pattern} fixes which events are hit, so it takes no --rates.")
    if options.miner:
        grid = replace(grid, mining=from_options(Mining, options))
    with progress_bar() as report:
        logs = {path: read(path, options, main=len(options.logs) == 1) for path in options.logs}
        result = compare(logs, grid, cluster=options.cluster, report=report)
    table = result.table
    value = [f"{row.mean:.3f}" + ("" if pd.isna(row.spread) else f" ± {row.spread:.3f}") for row in table.itertuples()]
    text = table.assign(value=value).drop(columns=["mean", "spread"]).to_string(index=False) if len(table) else ""
    show(options, result.summary(), [*text.splitlines(), *result.notes, *result.failures])
    if table.empty:
        raise TracemendError("Every run failed.")
    if options.output:
        write_table(table, options.output)
