"""Settings, configuration and the ASGI entry point."""
