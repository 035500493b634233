"""The database: what is recorded, and how it is written and read."""
