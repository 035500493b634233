"""Settings, configuration, and how a process starts, serves and ends."""
