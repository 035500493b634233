"""Joins evidence to the record, and runs the rules and diagnoses against it."""
