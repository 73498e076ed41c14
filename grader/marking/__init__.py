"""Marking by hand: the web app, and marks.csv."""
