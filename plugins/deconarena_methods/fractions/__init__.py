"""Methods that estimate cell-type fractions from bulk expression."""
