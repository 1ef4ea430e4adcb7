# What ./dev installs from conda-forge. Python libraries come from PyPI: see pyproject.toml.
name: diglot
channels:
  - conda-forge
dependencies:
  - python=3.12
  - pip
  - r-base=4.5
  - rpy2
  - r-reticulate
  # Checking and documenting the R package
  - pandoc
  - r-callr
  - r-knitr
  - r-lintr
  - r-pkgload
  - r-remotes
  - r-rmarkdown
  - r-roxygen2
  - r-testthat
  - r-withr
  # References that the tests compare with
  - r-class
  - r-e1071
  - r-fnn
  - r-gbm
  - r-glmnet
  - r-mass
  - r-nnet
  - r-ranger
  - r-rpart
  # Packages that diglot works with
  - r-generics
  - r-lmtest
  - r-parsnip
  - r-sandwich
  - r-tibble
  - r-workflows
  # Peers in the benchmarks
  - r-biglm
  - r-speedglm
