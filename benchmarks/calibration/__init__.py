"""Error rates, coverage and sample sizes of the engine, from request bodies."""
