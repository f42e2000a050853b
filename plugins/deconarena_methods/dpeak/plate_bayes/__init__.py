"""`plate-bayes`: each cell's likelihood, under noise and a prior learned from the plate."""
