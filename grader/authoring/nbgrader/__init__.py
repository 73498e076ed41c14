"""Turns an nbgrader source notebook into an assignment."""
