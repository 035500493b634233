"""Runs the rules against the store."""
