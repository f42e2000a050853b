"""L1000 peak deconvolution: two genes share a bead colour, mixed 2:1."""
