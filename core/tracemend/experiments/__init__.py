"""Scoring repairs against a known truth, and comparing methods."""
