# Calls omnideconv::deconvolute (checked against version 1.1.0).

run <- function(bulk, cells, labels, donors, method, backend, per_million, build = list(), ...) {
  # Without a terminal, omnideconv takes its offer to install a missing backend as accepted.
  loadNamespace(backend)
  loadNamespace("omnideconv")
  if (per_million) cells <- t(t(cells) / pmax(colSums(cells), .Machine$double.eps) * 1e6)
  labels <- unname(labels)
  donors <- unname(donors)
  # deconvolute can build the model itself, but would give each step the other's arguments too.
  make <- function(...) {
    omnideconv::build_model(
      cells, labels, method,
      batch_ids = donors, bulk_gene_expression = bulk, ...
    )
  }
  omnideconv::deconvolute(
    bulk, do.call(make, build), method,
    single_cell_object = cells, cell_type_annotations = labels, batch_ids = donors, ...
  )
}
