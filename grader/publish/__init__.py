"""Takes a course to its students: their copy, the check for leaks, and Gradescope."""
