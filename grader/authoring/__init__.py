"""Starts a course or an assignment, and tests its tests."""
