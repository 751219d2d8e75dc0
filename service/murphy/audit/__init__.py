"""Checking an exported log, without the database that it came from."""
