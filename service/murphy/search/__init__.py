"""Satisficing search: structures, optimal strategies, and sample sizes for learning them."""
