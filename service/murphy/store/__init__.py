"""Tables, transactions and group commit, on SQLite or PostgreSQL."""
