"""Reading outcomes from CSV, and writing the log as a file."""
