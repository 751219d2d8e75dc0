"""Simulated tests, on the functions that live tests use."""
