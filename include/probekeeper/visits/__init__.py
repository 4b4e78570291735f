"""Fetching, judging and recording pages, and keeping those records current."""
