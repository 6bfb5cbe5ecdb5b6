"""Background work in warm processes: a queue, progress, cancelling and a cache."""
