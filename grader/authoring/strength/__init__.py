"""`grader verify --strength`: finds small edits to the model solution that the tests miss."""

from grader.authoring.strength.search import Gap, Strength, measure
from grader.authoring.strength.words import describe

__all__ = ["Gap", "Strength", "describe", "measure"]
