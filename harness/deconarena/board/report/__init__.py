"""The report: a run as one HTML file that needs no network."""

from deconarena.board.report.page import report

__all__ = ["report"]
