"""One node: gunicorn, its workers, and their logs and metrics."""
