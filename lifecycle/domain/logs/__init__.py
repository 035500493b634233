"""Reads controller logs: unwraps each line, joins records, and keeps those that tell of an error on an object."""
