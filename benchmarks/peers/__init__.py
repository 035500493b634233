"""What Limbo is measured beside. Each watches the collections in PATHS, and says when it has seen EXPECTED changes."""
