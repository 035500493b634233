"""Reads audit logs, and says what they add to timelines."""
