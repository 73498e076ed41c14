"""Turns values into bytes and back, for the way into and out of a sandbox."""
