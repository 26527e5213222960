"""A survey's results as one HTML file."""

from fastpam.report.writing import write_report

__all__ = ["write_report"]
