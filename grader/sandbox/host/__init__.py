"""Starts a sandbox, holds it to its limits, and talks to it."""
