"""What Limbo knows about lifecycles, as plain data and pure functions."""
