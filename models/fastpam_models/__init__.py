"""The networks that ship with fastpam."""

from pathlib import Path

FOLDER = Path(__file__).parent
