"""Scripted operators that act out real incidents on the sandbox. Their names and messages can be changed."""
