"""File formats: bytes to typed data and back, nothing else."""
