"""What an assignment is, and how a course lies on disk."""

from grader.course.assignment import Assignment, Exercise, Limits, Question
from grader.course.layout import Course

__all__ = ["Assignment", "Course", "Exercise", "Limits", "Question"]
