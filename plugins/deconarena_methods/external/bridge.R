# The R side of the `r` wrapper. It needs nothing beyond base R.

SKIP <- 77L

read_text <- function(path, ...) {
  utils::read.delim(path, na.strings = "", check.names = FALSE, encoding = "UTF-8", ...)
}

# Ids stay text, so that the gene 007 does not become 7.
read_matrix <- function(path) {
  columns <- ncol(read_text(path, nrows = 1))
  table <- read_text(path, colClasses = c("character", rep("numeric", columns - 1)))
  values <- as.matrix(table[-1])
  rownames(values) <- table[[1]]
  values
}

read_numbers <- function(path) read_matrix(path)[, 1]

read_words <- function(path) {
  table <- read_text(path, colClasses = "character")
  stats::setNames(table[[2]], table[[1]])
}

read_cells <- function(folder) {
  ids <- function(name) {
    read_text(file.path(folder, name), header = FALSE, colClasses = "character")[[1]]
  }
  # The first row of numbers is the matrix's size.
  entries <- scan(file.path(folder, "matrix.mtx"), list(0L, 0L, 0), comment.char = "%", quiet = TRUE)
  counts <- matrix(0, entries[[1]][1], entries[[2]][1])
  counts[cbind(entries[[1]], entries[[2]])[-1, , drop = FALSE]] <- entries[[3]][-1]
  dimnames(counts) <- list(ids("genes.tsv"), ids("barcodes.tsv"))
  counts
}

write_answer <- function(answer, path) {
  if (is.data.frame(answer)) {
    answer <- as.data.frame(answer)
    if (!is.numeric(answer[[1]])) {
      answer <- data.frame(answer[-1], row.names = as.character(answer[[1]]), check.names = FALSE)
    }
    answer <- as.matrix(answer)
  } else if (is.numeric(answer) && length(dim(answer)) < 2) {
    answer <- cbind(score = answer)
  }
  if (!is.numeric(answer) || is.null(rownames(answer)) || is.null(colnames(answer))) {
    stop(
      "the function must give a numeric matrix or data frame with row and column names, or a ",
      "named vector; it gave this:\n",
      paste(utils::capture.output(utils::str(answer, max.level = 1)), collapse = "\n"),
      call. = FALSE
    )
  }
  utils::write.table(answer, path, sep = "\t", col.names = NA, qmethod = "double")
}

# `arguments` is evaluated last, so that a missing package is found before any data is read.
call_function <- function(code, script, packages, element, seed, arguments) {
  lacking <- function(error) {
    message("needs the R package ", error$package, ".")
    quit(status = SKIP)
  }
  answer <- tryCatch(
    {
      for (package in packages) library(package, character.only = TRUE)
      if (!is.null(script)) source(script, encoding = "UTF-8")
      wrapped <- match.fun(eval(parse(text = code, encoding = "UTF-8"), globalenv()))
      # With symbols in place of the data, an error message does not print a whole matrix.
      symbols <- sprintf("argument%d", seq_along(arguments))
      data <- list2env(stats::setNames(arguments, symbols), parent = environment())
      set.seed(seed)
      do.call("wrapped", stats::setNames(lapply(symbols, as.name), names(arguments)), envir = data)
    },
    packageNotFoundError = lacking
  )
  if (!is.null(element)) {
    if (!element %in% names(answer)) {
      stop("the result has no element ", element, "; it has ", toString(names(answer)), call. = FALSE)
    }
    answer <- answer[[element]]
  }
  write_answer(answer, "answer.tsv")
  writeLines(file.path(find.package(loadedNamespaces(), quiet = TRUE), "DESCRIPTION"), "loaded.txt")
}
