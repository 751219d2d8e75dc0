"""Statistics: arrays in, arrays out. Arms are the last axis, runs the one before."""
