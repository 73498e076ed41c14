"""Runs the processes that judge: on this machine, kept warm, or on a cluster."""
