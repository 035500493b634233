"""The outside world, turned into observations."""
