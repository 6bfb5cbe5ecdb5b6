"""Parquet. Columns keep their types on the way back."""

import io
from dataclasses import dataclass
from typing import IO

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tracemend.errors import LogError
from tracemend.logs.limits import require_at_most, require_shape
from tracemend.logs.source import CONFIDENCE, Source, from_frame


@dataclass(frozen=True, eq=False)
class ParquetSource(Source):
    original: pa.Table | None = None

    def write(self, table: pd.DataFrame, stream: IO[bytes]) -> None:
        ids, columns = table.index.to_numpy(), []
        for at, (name, cells) in enumerate(table.items()):
            column = pa.array(cells.mask(cells == ""), pa.string())
            if self.original is not None and at < self.original.num_columns:
                old = self.original.column(at).take(pa.array(ids, mask=ids >= len(self.table)))
                changed = pa.array(cells != self.table[name].reindex(ids, fill_value=""))
                column = _merged(old, column, changed)
            columns.append(column.cast(pa.float64()) if name == CONFIDENCE else column)
        pq.write_table(pa.table(columns, list(table.columns)), stream)


def _merged(old: pa.ChunkedArray, text: pa.Array, changed: pa.Array) -> pa.ChunkedArray | pa.Array:
    """The old column with the changed cells in its type; or all as text, if a new label doesn't fit that type."""
    if not pc.any(changed).as_py():
        return old
    if pa.types.is_dictionary(old.type):
        old = old.cast(old.type.value_type)
    try:
        return pc.if_else(changed, pc.if_else(changed, text, None).cast(old.type), old)
    except pa.ArrowException:
        return text


def read_parquet(data: bytes) -> ParquetSource:
    try:
        about = pq.read_metadata(io.BytesIO(data))
        require_shape(about.num_rows, about.num_columns)
        groups = (about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        require_at_most(sum(groups), "bytes, unpacked")
        # Repeated text is stored once, so its size shows only in a first reading that keeps it that way.
        packed = pq.read_table(io.BytesIO(data), read_dictionary=about.schema.names, arrow_extensions_enabled=False)
        chunks = (chunk for column in packed.columns if pa.types.is_dictionary(column.type) for chunk in column.chunks)
        sizes = (pc.sum(pc.binary_length(chunk.dictionary).take(chunk.indices)).as_py() or 0 for chunk in chunks)
        require_at_most(sum(sizes), "bytes, unpacked")
        original = pq.read_table(io.BytesIO(data))
        plain = from_frame(original.to_pandas(ignore_metadata=True, types_mapper={pa.int64(): pd.Int64Dtype()}.get))
    except (pa.ArrowException, OSError, ValueError) as error:
        raise LogError(f"The Parquet file is damaged or cut short: {error}") from error
    return ParquetSource(plain.table, original, typed=plain.typed)
