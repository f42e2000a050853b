"""The stated limits on the size of a table."""

from deconarena.errors import InputError

#: 4 GB of float64: two and a half times 10,000 samples x 20,000 genes.
MAX_CELLS = 500_000_000
#: Rows, or columns: several times the probes of an exon array.
MAX_NAMES = 10_000_000
#: Room for the most cells at full precision.
MAX_BYTES = 10 * 10**9
#: Characters: room for a million columns with long names.
MAX_LINE = 50_000_000
#: Workbooks and R files are unpacked whole, and a workbook's cell takes 32 bytes even if empty.
MAX_UNPACKED_BYTES = 4 * 10**9
MAX_SHEET_CELLS = 50_000_000


def check_shape(place: object, rows: int, columns: int, cells: int | None = None) -> None:
    """Refuse a table that is, or claims to be, larger than the limit."""
    cells = cells or MAX_CELLS
    if rows * columns > cells or max(rows, columns) > MAX_NAMES:
        raise InputError(
            f"{place}: a table of {rows:,} rows x {columns:,} columns is over the limit of "
            f"{cells:,} cells and {MAX_NAMES:,} rows or columns. Split it by samples."
        )


def check_bytes(place: object, size: int, limit: int = MAX_BYTES) -> None:
    """Refuse a file that holds, or claims to hold, more bytes than the limit."""
    if size > limit:
        raise InputError(
            f"{place}: its content is over the limit of {limit / 1e9:g} GB. "
            "Split the table by samples."
        )
