"""A live test's state and the commands that change it. It does no I/O: see `Repository`."""
