"""Limbo, a flight recorder for Kubernetes object lifecycles.

Only the names in `__all__` are public. Programs should use the command line or the HTTP API.
"""

__version__ = "0.1.0"
__all__ = ["__version__"]
