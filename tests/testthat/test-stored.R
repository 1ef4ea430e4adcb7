test_that("fits stored with saveRDS by earlier releases predict what they did then", {
  paths <- list.files(test_path("..", "stored"), "\\.rds$", recursive = TRUE, full.names = TRUE)
  expect_gt(length(paths), 0L)
  for (path in paths) {
    then <- readRDS(path)
    # BLAS rounds by machine.
    expect_equal(predict(then$fit, then$rows, then$type), then$predicted, tolerance = 1e-10, label = basename(path))
    expect_output(print(summary(then$fit)), "on 60 rows")
    expect_length(fitted(then$fit), 60L)
  }
})
