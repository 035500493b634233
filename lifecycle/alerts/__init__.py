"""Turns anomalies into alerts, keeps their messages in an outbox, and delivers them."""
