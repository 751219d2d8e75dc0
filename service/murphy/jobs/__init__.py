"""Background work: expiry, reviews, webhook dispatch, and the process pool for slow jobs."""
