"""Tables and label files, read and written."""

from fastpam.formats.reading import read, read_chunks
from fastpam.formats.rows import ROW_FORMATS, check_row_format, write_rows
from fastpam.formats.table import Table, read_table
from fastpam.formats.writing import FORMATS, write

__all__ = [
    "FORMATS",
    "ROW_FORMATS",
    "Table",
    "check_row_format",
    "read",
    "read_chunks",
    "read_table",
    "write",
    "write_rows",
]
