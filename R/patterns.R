#' Frequent itemsets and association rules
#'
#' The itemsets and the rules that the arules package finds. Nothing is cut short: a `support` that would give over
#' 5,000,000 itemsets is refused, with one that would fit.
#'
#' `plot()` of rules takes `which`: `"scatter"` or `"top"`. Both plots take `n`, the number to draw.
#'
#' @param baskets,newdata A list of baskets, each a vector of items; a logical or sparse matrix of baskets (rows) by
#'   items; a data frame of factors and logicals; a long data frame, with a row for each basket and item; or arules'
#'   `transactions`. `newdata` may also be the items of one basket.
#' @param support The least share of the baskets that hold a set, or both sides of a rule. For `dg_itemsets()`, by
#'   default 0.1, or with `top`, any.
#' @param confidence The least share, of the baskets that hold the left side, that hold the right side too.
#' @param target All the `"frequent"` sets; the `"closed"` ones, which any further item makes rarer; or the
#'   `"maximal"` ones, which any further item makes infrequent.
#' @param min_length,max_length Limits on the number of items. A rule of one item has an empty left side.
#' @param top Keep only this many sets, the most frequent.
#' @param lhs,rhs The items that may stand on each side. A side that is not given takes all the other items.
#' @param basket,item The columns of a long data frame, unless they have these very names.
#' @param x,object Itemsets or rules.
#' @param decreasing Whether the greatest come first.
#' @param subset A condition on the columns of `table`, such as `lift > 2`.
#' @param n How many to keep.
#' @param ... For `sort()`, `by`: a measure, such as `"confidence"`. For `subset()` of itemsets, the `items` that each
#'   must hold. For `subset()` of rules, `lhs`, `rhs` and `min_lift`.
#' @return Itemsets from the most frequent, or rules from the highest lift, with a `table` that has arules' columns.
#'   [dg_prune()] drops the `redundant` rules. `predict()` gives the items that the rules would add to each basket,
#'   which keeps its id or its name.
#' @examplesIf dg_available()
#' baskets <- list(
#'   c("bread", "milk"), c("bread", "eggs", "jam"), c("milk", "eggs"), c("bread", "milk", "jam")
#' )
#' dg_itemsets(baskets, support = 0.5, target = "closed")
#'
#' rules <- dg_association_rules(baskets, support = 0.25, confidence = 0.6)
#' head(sort(dg_prune(rules), by = "confidence"), 3)
#' predict(rules, "jam")
#' @export
dg_itemsets <- function(baskets, support = NULL, target = "frequent", min_length = 1, max_length = NULL, top = NULL,
                        basket = NULL, item = NULL) {
  engine_function("itemsets",
    baskets = as_baskets(baskets), support = support, target = target, min_length = min_length,
    max_length = max_length, top = top, basket = basket, item = item
  )
}

#' @rdname dg_itemsets
#' @export
dg_association_rules <- function(baskets, support = 0.1, confidence = 0.8, min_length = 1, max_length = NULL,
                                 lhs = NULL, rhs = NULL, basket = NULL, item = NULL) {
  engine_function("association_rules",
    baskets = as_baskets(baskets), support = support, confidence = confidence, min_length = min_length,
    max_length = max_length, lhs = as.vector(lhs), rhs = as.vector(rhs), basket = basket, item = item
  )
}

# A list becomes a long table, in which an empty basket has a row with no item.
as_baskets <- function(x) {
  if (isS4(x) && inherits(x, "itemMatrix")) return(`colnames<-`(Matrix::t(x@data), x@itemInfo$labels))
  if (is.matrix(x) && is.character(x)) x <- split(x, row(x))
  if (is.matrix(x)) return(without_row_names(as_plain_numbers(x)))
  if (!is.list(x) || is.data.frame(x)) return(x)
  x <- rapply(unclass(x), as.character, c("factor", "Date", "POSIXct"), how = "replace")
  x[lengths(x) == 0L] <- NA
  items <- unlist(x, recursive = FALSE, use.names = FALSE)
  if (is.list(items)) fail("Each basket must be a vector of items.")
  list2DF(list(basket = rep.int(seq_along(x), lengths(x)), item = items %||% character()))
}

#' @rdname dg_itemsets
#' @export
predict.dg_association_rules <- function(object, newdata, basket = NULL, item = NULL, ...) {
  refuse_dots(...)
  if (is.atomic(newdata) && is.null(dim(newdata))) newdata <- list(newdata)
  added <- engine_method(object, "predict", baskets = as_baskets(newdata), basket = basket, item = item)
  if (is.data.frame(newdata) && all(c(basket %||% "basket", item %||% "item") %in% names(newdata))) return(added)
  ids <- if (is.null(dim(newdata))) names(newdata) else given_names(newdata)
  added$basket <- if (is.null(ids)) as.integer(added$basket) else ids[added$basket]
  added
}

#' @rdname dg_itemsets
#' @export
sort.dg_itemsets <- function(x, decreasing = TRUE, ...) engine_method(x, "sort", decreasing = decreasing, ...)

#' @rdname dg_itemsets
#' @export
subset.dg_itemsets <- function(x, subset, ...) {
  if (missing(subset)) return(engine_method(x, "subset", ...))
  kept <- eval(substitute(subset), x$table, parent.frame())
  if (!is.logical(kept)) fail("`subset` must be a condition, such as `support > 0.1`. Give items by their argument.")
  x <- engine_method(x, "where", kept = as.array(as.double(kept & !is.na(kept))))
  if (...length()) engine_method(x, "subset", ...) else x
}

#' @rdname dg_itemsets
#' @exportS3Method utils::tail
tail.dg_itemsets <- function(x, n = 10, ...) {
  refuse_dots(...)
  rows <- seq_len(x$size)
  engine_method(x, "where", kept = as.array(as.double(rows %in% utils::tail(rows, n))))
}

#' @rdname dg_itemsets
#' @exportS3Method utils::head
head.dg_itemsets <- function(x, n = 10, ...) engine_method(x, "head", n = n, ...)

#' @export
as.data.frame.dg_itemsets <- function(x, ...) as.data.frame(x$table, ...)

#' @export
sort.dg_association_rules <- sort.dg_itemsets

#' @export
subset.dg_association_rules <- subset.dg_itemsets

#' @exportS3Method utils::head
head.dg_association_rules <- head.dg_itemsets

#' @exportS3Method utils::tail
tail.dg_association_rules <- tail.dg_itemsets

#' @export
as.data.frame.dg_association_rules <- as.data.frame.dg_itemsets
