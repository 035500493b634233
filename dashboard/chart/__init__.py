"""The lanes on a resource page: what they hold, which stretch of time is shown, and where each thing goes."""
