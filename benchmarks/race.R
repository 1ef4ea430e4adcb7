# The R half of race_in_r() in harness.py, timing as timed() does there.
library(diglot)
arguments <- commandArgs(trailingOnly = TRUE)
folder <- arguments[1L]
seconds_each <- as.numeric(arguments[3L])

source(file.path(folder, "0.R"))
invisible(dg_lm(dist ~ speed, cars)) # starts Python

for (number in seq_len(as.integer(arguments[2L]))) {
  contestant <- as.function(list(as.call(c(as.name("{"), parse(file.path(folder, paste0(number, ".R")))))))
  invisible(gc())
  Sys.sleep(as.numeric(arguments[4L]))
  times <- numeric()
  # diglot's first call may compile, so it never counts.
  while (!length(times) || ((times[1L] < 3 || number == 1L) && sum(times[-1L]) < seconds_each)) {
    start <- unclass(Sys.time())
    answer <- contestant()
    times <- c(times, unclass(Sys.time()) - start)
  }
  seconds <- stats::median(if (length(times) > 1L) times[-1L] else times)
  writeBin(c(seconds, as.double(unlist(answer))), file.path(folder, paste0(number, ".out")))
}
