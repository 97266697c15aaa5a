"""A result as text, HTML, JSON, a data frame and CSV."""

from exactrisk.text.numbers import budget_text, interval, is_settled, short, value
from exactrisk.text.records import Fact, Record
from exactrisk.text.result import Result
from exactrisk.text.statements import data_terms, terms

__all__ = ["Fact", "Record", "Result", "budget_text", "data_terms", "interval", "is_settled", "short", "terms", "value"]
