# Calls immunedeconv::deconvolute (checked against version 2.1.0).

run <- function(bulk, method, tissue, platform, cancer = NULL, code = NULL, signature = NULL,
                markers = NULL, tumor = tissue == "tumour", arrays = platform == "array", ...) {
  if (!is.null(code)) {
    immunedeconv::set_cibersort_binary(code)
    immunedeconv::set_cibersort_mat(signature)
  }
  call <- function(...) {
    immunedeconv::deconvolute(
      bulk, method,
      indications = rep(cancer, ncol(bulk)), tumor = tumor, arrays = arrays, ...
    )
  }
  if (is.null(markers)) {
    return(call(...))
  }
  # Left to itself, MCP-counter downloads its markers at each call.
  call(genes = utils::read.delim(markers, check.names = FALSE, colClasses = "character"), ...)
}
