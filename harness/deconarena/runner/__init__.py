"""From a suite to stored predictions: splits, cache keys and supervised workers."""
