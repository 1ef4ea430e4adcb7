flowers <- iris[1:4]

test_that("k-means is a kmeans", {
  start <- USArrests[c(1, 7, 30), ]
  fit <- dg_kmeans(USArrests, centers = start[4:1], algorithm = "lloyd")
  theirs <- kmeans(USArrests, start, algorithm = "Lloyd")
  for (name in setdiff(names(theirs), "ifault")) expect_equal(fit[[name]], theirs[[name]], label = name)
  expect_equal(unname(fitted(fit)), unname(fitted(theirs)))
  expect_identical(fitted(fit, "classes"), fitted(theirs, "classes"))
  expect_identical(predict(fit, USArrests[50:1, ]), rev(fit$cluster))
  expect_s3_class(fit, "kmeans")
  skip_if_not_installed("broom")
  expect_equal(broom::tidy(fit), broom::tidy(theirs))
  expect_equal(broom::augment(fit, USArrests), broom::augment(theirs, USArrests), ignore_attr = TRUE)
})

test_that("k-means follows set.seed, and takes weights, gaps and sparse rows", {
  cluster <- function(...) withr::with_seed(1, dg_kmeans(..., n_starts = 1))
  expect_identical(cluster(flowers, k = 7)$cluster, cluster(as.matrix(flowers), centers = 7)$cluster)
  weighted <- dg_kmeans(~ mpg + wt, mtcars, weights = carb, k = 5, seed = 1)
  expect_equal(weighted$centers, dg_kmeans(mtcars[rep(1:32, mtcars$carb), c(1, 6)], k = 5, seed = 1)$centers)
  gappy <- cluster(~ Ozone + Wind, airquality, na.action = na.exclude)
  expect_identical(unname(is.na(predict(gappy))), is.na(airquality$Ozone))
  expect_identical(gappy$cluster, c(na.omit(predict(gappy))))
  skip_if_not_installed("Matrix")
  expect_equal(cluster(Matrix::Matrix(as.matrix(mtcars), sparse = TRUE))$cluster, cluster(mtcars)$cluster)
})

test_that("a hierarchy works wherever an hclust does", {
  theirs <- hclust(dist(USArrests), "average")
  pdf(NULL)
  withr::defer(dev.off())
  for (data in list(USArrests, as.matrix(USArrests), dist(USArrests))) {
    fit <- unserialize(serialize(dg_hclust(data, linkage = "average"), NULL))
    expect_identical(cutree(fit, 2:5), cutree(theirs, 2:5))
    expect_identical(dg_cut(fit, h = 40), cutree(theirs, h = 40))
    expect_equal(as.dendrogram(fit), as.dendrogram(theirs))
    expect_equal(cophenetic(fit), cophenetic(theirs), ignore_attr = "call")
    plot(fit, hang = -1, k = 2)
    expect_identical(rect.hclust(fit, 3), rect.hclust(theirs, 3))
  }
  expect_identical(cutree(dg_hclust(flowers), 3), cutree(hclust(dist(flowers)), 3))
  dg_save(fit, path <- withr::local_tempfile())
  expect_identical(cutree(dg_load(path), 4), unname(cutree(theirs, 4)))
  expect_identical(update(fit, linkage = "single")$merge, hclust(dist(USArrests), "single")$merge)
})

test_that("pam has the components of cluster's", {
  skip_if_not_installed("cluster")
  pdf(NULL)
  withr::defer(dev.off())
  for (data in list(USArrests, dist(USArrests), cluster::ruspini)) {
    fit <- dg_pam(data, k = 4)
    theirs <- cluster::pam(data, 4)
    for (name in c("id.med", "objective", "silinfo")) expect_equal(fit[[name]], theirs[[name]], label = name)
    for (name in c("medoids", "clustering", "clusinfo")) expect_equal(fit[[name]], theirs[[name]], ignore_attr = TRUE)
    expect_equal(summary(cluster::silhouette(fit))$avg.width, theirs$silinfo$avg.width)
    expect_no_error(cluster::clusplot(fit))
  }
  expect_identical(rownames(dg_pam(USArrests, k = 4)$medoids), rownames(cluster::pam(USArrests, 4)$medoids))
  expect_identical(dg_pam(iris, k = 3, metric = "gower")$id.med, cluster::pam(cluster::daisy(iris), 3)$id.med)
  expect_equal(c(dg_gower(airquality)), c(cluster::daisy(airquality, "gower")))
})

test_that("dbscan predicts as R's does", {
  skip_if_not_installed("dbscan")
  fit <- dg_dbscan(flowers, eps = 0.4)
  theirs <- dbscan::dbscan(flowers, 0.4)
  expect_identical(fit$cluster, theirs$cluster)
  expect_equal(unname(predict(fit)), theirs$cluster)
  expect_equal(unname(predict(fit, flowers + 0.013)), predict(theirs, flowers + 0.013, flowers))
  expect_identical(dg_dbscan(dist(flowers), eps = 0.45)$cluster, dbscan::dbscan(dist(flowers), 0.45)$cluster)
  expect_identical(dbscan::ncluster(fit), dbscan::ncluster(theirs))
})

test_that("silhouettes are cluster's, from rows, distances or a fit", {
  skip_if_not_installed("cluster")
  fit <- dg_kmeans(USArrests, k = 3, seed = 1)
  theirs <- cluster::silhouette(fit$cluster, dist(USArrests))
  for (found in c(list(dg_silhouette(fit)), lapply(list(USArrests, dist(USArrests)), dg_silhouette, fit$cluster))) {
    expect_equal(cluster::silhouette(found)[, ], theirs[, ])
  }
  expect_equal(dg_silhouette(fit)[, "sil_width"], theirs[, "sil_width"])
  expect_equal(dg_silhouette(iris, "Species")$mean, 0.5034774407)
  expect_equal(dg_compare_k(USArrests, 2:4, seed = 1)$table$silhouette[2L], mean(theirs[, 3L]))
  expect_identical(dg_compare_k(dist(cluster::ruspini), method = "pam")$best_k, 4L)
  expect_error(dg_silhouette(USArrests, rev(fit$cluster)), "another order", class = "diglot_error")
})

test_that("slips get advice", {
  expect_error(dg_kmeans(flowers, 3), "k = 3", class = "diglot_error")
  expect_error(dg_kmeans(dist(flowers)), "needs rows", class = "diglot_error")
  expect_error(dg_kmeans(iris), "labels in `Species`", class = "diglot_error")
  expect_error(dg_kmeans(flowers, nstart = 3), "Use `n_starts`", class = "diglot_error")
  expect_error(dg_hclust(dist(flowers), metric = "cosine"), "leave out `metric`", class = "diglot_error")
  expect_error(dg_hclust(dist(c(1, NA, 3))), "distances are missing", class = "diglot_error")
  expect_error(dg_cluster(flowers, k = 3), "dg_kmeans", class = "diglot_error")
})

test_that("a dist is not read as a column of measurements", {
  for (fitter in list(dg_kmeans, dg_mixture, dg_pca, dg_gower, dg_compare_k)) {
    expect_error(fitter(dist(USArrests)), "needs rows", class = "diglot_error")
  }
})

test_that("new distances are matched to a dist's labels", {
  distances <- dist(USArrests)
  square <- as.matrix(distances)
  for (fit in list(dg_pam(distances, k = 3), dg_dbscan(distances, eps = 25))) {
    expect_identical(predict(fit, square[, 50:1]), predict(fit, square))
    expect_identical(predict(fit, `colnames<-`(square, NULL)), predict(fit, square))
  }
  expect_equal(dg_pam(dist(precip))$clustering, cluster::pam(dist(precip), 2)$clustering) # a label is repeated
})

test_that("leaves keep their rows' numbers when rows are dropped", {
  x <- unname(as.matrix(airquality[1:8, ]))
  expect_identical(dg_hclust(x)$labels, c("1", "2", "3", "4", "7", "8"))
})

test_that("a loaded fit does not pair its clusters with rows in another order", {
  path <- withr::local_tempfile()
  dg_save(fit <- dg_kmeans(USArrests, k = 3), path)
  found <- generics::augment(dg_load(path), USArrests[50:1, ])
  expect_equal(as.integer(found$.cluster), unname(fit$cluster[50:1]))

  dg_save(dg_hclust(USArrests), path <- withr::local_tempfile())
  expect_error(generics::augment(dg_load(path), USArrests[50:1, ]), "their own order", class = "diglot_error")
})

test_that("a fit is not a silhouette's labels", {
  expect_error(dg_silhouette(USArrests, dg_kmeans(USArrests)), "or a fit alone", class = "diglot_error")
})

test_that("a dendrogram's labels shrink to fit, and go when there are too many", {
  label_sizes <- function(fit, ...) {
    withr::with_pdf(path <- withr::local_tempfile(), plot(fit, ...), compress = FALSE, useKerning = FALSE)
    drawn <- grep("(leaf) Tj", readLines(path, warn = FALSE), fixed = TRUE, value = TRUE, useBytes = TRUE)
    unique(as.numeric(vapply(strsplit(drawn, " "), `[`, "", 5L)))
  }
  tree <- function(rows) dg_hclust(matrix(sin(seq_len(rows)), dimnames = list(rep("leaf", rows))))

  expect_identical(label_sizes(tree(10)), 12)
  expect_lt(label_sizes(tree(60)) * 60, 7 * 72) # points across the page
  expect_length(label_sizes(tree(300)), 0)
  expect_identical(label_sizes(tree(300), cex = 0.5), 6)
})

test_that("the names of a vector, and of a matrix's dropped rows, are kept", {
  x <- c(a = 1, b = 2, c = 10, d = 11, e = 30)
  expect_identical(dg_hclust(x)$labels, hclust(dist(x))$labels)
  expect_identical(dg_pam(x)$clustering, cluster::pam(x, 2)$clustering)
  expect_identical(dg_hclust(tapply(x, names(x), mean))$labels, names(x))
  expect_named(fitted(dg_lm(x, c(1, 3, 2, 5, 4))), names(x))
  expect_named(predict(dg_kmeans(replace(x, 2, NA), na.action = na.exclude)), names(x))
})

test_that("augment() refuses named rows in another order", {
  for (fit in list(dg_hclust(USArrests), dg_lm(Murder ~ Rape, USArrests))) {
    expect_error(generics::augment(fit, USArrests[50:1, ]), "another order", class = "diglot_error")
  }
})
