"""A module for each question, and the parts that they share. `registry` lists them."""
