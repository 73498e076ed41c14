"""Finds submissions that look like copies of each other. It never touches a grade."""
