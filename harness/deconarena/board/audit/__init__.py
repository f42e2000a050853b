"""The audit: whether a method's score would survive on samples that it has never seen."""

from deconarena.board.audit.api import audit
from deconarena.board.audit.result import Audit

__all__ = ["Audit", "audit"]
