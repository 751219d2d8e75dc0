"""Sending signed messages to addresses that callers choose."""
