# A method that knows nothing of deconarena. Both arguments have genes in rows.

deconvolve <- function(bulk, profiles) {
  genes <- intersect(rownames(bulk), rownames(profiles)[rowSums(profiles) > 0])
  level <- apply(profiles[genes, ], 1, max)
  fit <- function(sample) nnls::nnls(profiles[genes, ] / level, sample / level)$x
  amounts <- apply(bulk[genes, , drop = FALSE], 2, fit)
  rownames(amounts) <- colnames(profiles)
  proportions(amounts, 2)
}
