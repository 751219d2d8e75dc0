"""Evaluating, validating, serializing and rendering strategies."""
