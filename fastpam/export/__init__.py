"""A survey or label file to any other format."""

from fastpam.export.exporting import FORMATS, export
from fastpam.export.makara import MakaraCodes
from fastpam.export.selection import Selection

__all__ = ["FORMATS", "MakaraCodes", "Selection", "export"]
