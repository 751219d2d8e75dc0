"""One solver for each class of search structure."""
