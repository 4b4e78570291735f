"""Predicts which URLs will go stale or change."""
