"""The Celery tasks that watch clusters and sweep what is due."""
