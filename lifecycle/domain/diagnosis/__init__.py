"""Follows what a deletion waits for, down to root causes. The causes themselves are in `lifecycle.domain.causes`."""
