"""Cell-type fractions from bulk expression."""
