"""Tables and label files, read and written."""

from fastpam.formats.rows import ROW_FORMATS, write_rows
from fastpam.formats.writing import FORMATS, write

__all__ = ["FORMATS", "ROW_FORMATS", "write", "write_rows"]
