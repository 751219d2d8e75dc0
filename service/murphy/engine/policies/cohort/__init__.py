"""Dose trials: patients are assigned in cohorts, under safety rules."""
