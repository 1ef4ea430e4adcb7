# Drawing the engine's description of a figure (output/figure.py) in base graphics.
# Colours, ranges and the layout arrive worked out, so that both languages show the same plot.

marker_symbols <- c(dot = 16, ring = 1, cross = 4)
small_text <- 0.8
key_width <- 4.5 # lines of margin, for a colour scale's key

# Every plot method draws through this, so that all take the same graphical arguments and refuse any other.
draw_figure <- function(figure, ..., add = FALSE, col = NULL, lty = NULL, lwd = NULL, pch = NULL, cex = NULL,
                        main = NULL, xlab = NULL, ylab = NULL, xlim = NULL, ylim = NULL) {
  refuse_dots(...)
  if (!isTRUE(add) && !isFALSE(add)) fail("`add` must be TRUE or FALSE.")
  frame <- Filter(Negate(is.null), list(main = main, xlab = xlab, ylab = ylab, xlim = xlim, ylim = ylim))
  figure <- restyled(figure, Filter(Negate(is.null), list(col = col, lty = lty, lwd = lwd, pch = pch, cex = cex)))
  if (!add) return(draw_panels(reframed(figure, frame)))
  if (length(frame)) fail("`", names(frame)[1L], "` belongs to the first plot, so it does not go with `add = TRUE`.")
  if (length(figure$panels) > 1L) fail("`add = TRUE` needs a plot of one panel, but this has several.")
  for (layer in figure$panels[[1L]]$layers) draw_layer(layer, 1)
  invisible(NULL)
}

draw_panels <- function(figure) {
  # A single panel takes the next place in the user's own layout, so only touch `mfrow` for several.
  several <- length(figure$panels) > 1
  old <- graphics::par(c(if (several) c("mfrow", "cex", "mex"), "mar", "mgp", "tcl"))
  on.exit(if (several) graphics::par(old) else restore_margins(old))
  grDevices::dev.hold()
  on.exit(grDevices::dev.flush(), add = TRUE)
  if (several) graphics::par(mfrow = c(figure$rows, figure$columns))
  graphics::par(mgp = c(2, 0.5, 0), tcl = -0.3)
  # A device cannot grow, so the text of a diagram shrinks to the room there is.
  room <- graphics::par("fin") * c(figure$columns, figure$rows)
  text_scale <- min(1, room / unlist(figure$size))
  for (panel in figure$panels) draw_panel(panel, text_scale)
  invisible(NULL)
}

# New margins would move the coordinates too. These stay, so that `points()` and `lines()` can add to the plot.
restore_margins <- function(old) {
  drawn <- graphics::par(c("plt", "usr"))
  graphics::par(old)
  start <- c(1, 1, 3, 3)
  share <- (graphics::par("plt") - drawn$plt[start]) / (drawn$plt[start + 1] - drawn$plt[start])
  graphics::par(usr = drawn$usr[start] + share * (drawn$usr[start + 1] - drawn$usr[start]))
}

draw_panel <- function(panel, text_scale) {
  keyed <- Filter(function(layer) nzchar(layer$label), panel$layers)
  labels <- vapply(keyed, `[[`, "", "label")
  keyed <- keyed[!duplicated(labels)]
  scale <- Find(Negate(is.null), lapply(panel$layers, `[[`, "scale"))
  room <- panel_margins(panel, unique(labels), if (is.null(scale)) 0 else key_width)
  graphics::par(mar = room$margins)
  graphics::plot.new()
  log <- paste0(if (panel$log_x) "x", if (panel$log_y) "y", "")
  aspect <- if (isTRUE(panel$equal_aspect)) 1 else NA
  graphics::plot.window(unlist(panel$x_range), unlist(panel$y_range), log, aspect, xaxs = "i", yaxs = "i")
  for (layer in panel$layers) draw_layer(layer, text_scale)
  if (panel$axes) {
    draw_axis(1, panel$x_names, panel$x_step %||% 1, panel$x_label, room$bottom, room$upright, panel$x_whole)
    named <- !is.null(panel$y_names)
    draw_axis(2, panel$y_names, panel$y_step %||% 1, panel$y_label, room$margins[2], named, panel$y_whole)
    graphics::box()
  }
  fitting <- (graphics::par("pin")[1] + 0.3) / graphics::strwidth(panel$title, "inches")
  graphics::mtext(panel$title, line = 0.4, cex = graphics::par("cex") * min(0.95, fitting))
  if (!is.null(scale)) draw_colour_key(scale)
  if (length(keyed)) draw_legend(keyed, room$legend_columns, room$legend_below, if (is.null(scale)) 0 else key_width)
}

# Margins, in lines, that hold the names on the axes, the title and the legend.
panel_margins <- function(panel, labels, key = 0) {
  line <- line_height()
  widest <- function(text) max(0, graphics::strwidth(unlist(text), "inches", cex = small_text)) / line
  size <- graphics::par("fin") / line
  top <- 0.6 + if (is.character(panel$title)) length(strsplit(panel$title, "\n", fixed = TRUE)[[1]]) else 1
  legend <- legend_room(length(labels), widest(labels) + 3, size - c(key, top))
  right <- max(1, key + legend$width)
  left <- min(if (is.null(panel$y_names)) 3.1 else widest(panel$y_names) + 2.1, 0.4 * size[1])
  upright <- length(panel$x_names) * (widest(panel$x_names) + 0.7) > size[1] - left - right
  bottom <- min(if (upright) widest(panel$x_names) + 2.1 else 3.1, 0.4 * size[2])
  margins <- if (panel$axes) c(bottom, left, top, right) else c(0.2, 0.2, top - 0.4, right - 0.8)
  list(
    margins = margins + c(legend$height, 0, 0, 0), bottom = bottom, upright = upright,
    legend_columns = legend$columns, legend_below = legend$height > 0
  )
}

line_height <- function() graphics::par("cin")[2] * graphics::par("cex") * graphics::par("mex")

# A legend goes to the right of its panel, or below if that takes a smaller share of a narrow one.
legend_room <- function(entries, entry_width, size) {
  columns <- ceiling(entries / max(1, floor(size[2] / small_text) - 2))
  across <- max(1, min(entries, floor(size[1] / entry_width)))
  height <- small_text * ceiling(entries / across) + 0.5
  share <- columns * entry_width / size[1]
  if (share > 0.3 && height / size[2] < min(share, 0.35)) {
    return(list(width = 0, height = height, columns = across))
  }
  list(width = min(share, 0.45) * size[1], height = 0, columns = columns)
}

draw_axis <- function(side, names, step, label, margin, across, whole) {
  if (is.null(names)) {
    at <- graphics::axTicks(side)
    counts <- at[abs(at - round(at)) < 1e-9]
    if (isTRUE(whole) && length(counts) > 1L) at <- counts
    plain <- graphics::par(c("xlog", "ylog")[side]) && all(at >= 1e-4 & at < 1e5) # R would write 1e+00
    graphics::axis(side, at, if (plain) as.character(signif(at)) else TRUE, cex.axis = small_text)
  } else if (length(names)) {
    at <- seq(1, length(names), step)
    graphics::axis(side, at - 1, unlist(names)[at], las = 2 * across, cex.axis = small_text)
  }
  graphics::mtext(label, side, line = margin - 1.3, las = 0, cex = 0.9 * graphics::par("cex"))
}

draw_layer <- function(layer, text_scale) {
  ink <- unlist(layer[["inks"]]) %||% layer$ink
  width <- layer[["lwd"]] %||% 1.5
  switch(layer$type,
    Points = graphics::points(
      plottable(layer$x, layer$y),
      pch = marker_of(layer), col = ink, lwd = layer[["lwd"]] %||% 1,
      cex = layer$size * if (layer$marker == "ring") 1 else 0.8
    ),
    Line = graphics::lines(plottable(layer$x, layer$y), lty = layer$style, lwd = width, col = ink),
    Segments = draw_segments(layer, lty = layer$style, lwd = width, col = ink),
    Rule = graphics::abline(
      h = if (layer$axis == "y") layer$at, v = if (layer$axis == "x") layer$at,
      lty = layer$style, lwd = width, col = ink
    ),
    Band = draw_band(layer),
    Bars = {
      at <- seq_along(layer$lengths) - 1
      start <- layer[["start"]] %||% 0
      graphics::rect(start, at - 0.35, start + layer$lengths, at + 0.35, col = ink, border = NA)
    },
    Text = draw_text(layer, 9 / graphics::par("ps") * layer$size * text_scale / graphics::par("cex")),
    Image = ,
    Regions = draw_regions(layer),
    Contours = draw_contours(layer)
  )
}

marker_of <- function(layer) layer[["pch"]] %||% marker_symbols[[layer$marker]]

draw_segments <- function(layer, ...) {
  ends <- layer[c("x", "y", "x_end", "y_end")]
  if (!layer$arrows) return(graphics::segments(ends$x, ends$y, ends$x_end, ends$y_end, ...))
  # R warns of an arrow that is too short to have a direction, and skips it.
  suppressWarnings(graphics::arrows(ends$x, ends$y, ends$x_end, ends$y_end, length = 0.08, ...))
}

# What a log axis cannot show is left out without a warning, as matplotlib leaves it out.
plottable <- function(x, y) {
  if (graphics::par("xlog")) x[x <= 0] <- NA
  if (graphics::par("ylog")) y[y <= 0] <- NA
  list(x = x, y = y)
}

draw_band <- function(layer) {
  known <- is.finite(layer$x + layer$lower + layer$upper)
  for (run in split(which(known), cumsum(!known)[known])) {
    outline <- plottable(c(layer$x[run], rev(layer$x[run])), c(layer$lower[run], rev(layer$upper[run])))
    graphics::polygon(outline, col = layer$pale, border = NA)
  }
}

draw_text <- function(layer, cex) {
  text <- as.character(unlist(layer$text))
  if (!length(text)) {
    return()
  }
  shares <- c(left = 0, bottom = 0, centre = 0.5, right = 1, top = 1)
  adjust <- shares[c(layer[["align"]] %||% "centre", layer[["vertical_align"]] %||% "centre")]
  if (layer$boxed) {
    padding <- graphics::strheight("M", "inches", cex = cex) / 2
    side <- function(axis, extent, sign) {
      convert <- c(graphics::grconvertX, graphics::grconvertY)[[axis]]
      middle <- convert(layer[[c("x", "y")[axis]]], "user", "inches") + (0.5 - adjust[[axis]]) * extent
      convert(middle + sign * (extent / 2 + padding), "inches", "user")
    }
    width <- graphics::strwidth(text, "inches", cex = cex)
    height <- graphics::strheight(text, "inches", cex = cex)
    graphics::rect(
      side(1, width, -1), side(2, height, -1), side(1, width, 1), side(2, height, 1),
      col = layer$pale, border = layer$ink, xpd = TRUE
    )
  }
  graphics::text(layer$x, layer$y, text, adjust, cex = cex, col = if (layer$boxed) "black" else layer$ink, xpd = TRUE)
}

draw_regions <- function(layer) {
  old <- options(preferRaster = TRUE) # one image, where the device can, rather than a rectangle for each cell
  on.exit(options(old))
  shades <- unlist(layer$shades)
  breaks <- seq(-0.5, length(shades))
  graphics::image(layer$x_edges, layer$y_edges, layer$codes, col = shades, breaks = breaks, add = TRUE)
}

draw_contours <- function(layer) {
  if (length(unique(layer$z[is.finite(layer$z)])) > 1) {
    for (curve in grDevices::contourLines(layer$x, layer$y, layer$z, levels = layer$levels)) {
      graphics::lines(curve$x, curve$y, lty = layer$style, lwd = layer[["lwd"]] %||% 1.2, col = layer$ink)
    }
  }
}

# A place to the right of the panel, by lines of margin.
beside_panel <- function(lines) graphics::grconvertX(1 + lines * line_height() / graphics::par("pin")[1], "npc")

draw_colour_key <- function(scale) {
  up <- function(share) graphics::grconvertY(share, "npc")
  shades <- unlist(scale$shades)
  edges <- up(seq(0, 1, length.out = length(shades) + 1))
  graphics::rect(
    beside_panel(0.4), edges[-length(edges)], beside_panel(1.1), edges[-1],
    col = shades, border = shades, xpd = NA
  )
  ticks <- pretty(c(scale$low, scale$high))
  ticks <- ticks[ticks >= scale$low & ticks <= scale$high]
  heights <- up((ticks - scale$low) / (scale$high - scale$low))
  graphics::text(beside_panel(1.3), heights, format(ticks, trim = TRUE), adj = 0, cex = small_text, xpd = NA)
  graphics::mtext(scale$label, 4, line = key_width - 1.2, las = 0, cex = 0.9 * graphics::par("cex"))
}

# Outside the panel, where it can cover nothing.
draw_legend <- function(layers, columns, below, key) {
  each <- function(read) unlist(lapply(layers, read))
  x <- if (below) graphics::grconvertX(0.5, "nfc") else beside_panel(key + 0.3)
  y <- if (below) graphics::grconvertY(0, "nfc") else graphics::grconvertY(1, "npc")
  graphics::legend(
    x, y, paste0(each(function(layer) layer$label), if (columns > 1) "  "),
    xjust = if (below) 0.5 else 0, yjust = if (below) 0 else 1, x.intersp = 0.5,
    pt.cex = each(function(layer) if (layer$type == "Band") 2 else small_text),
    col = each(function(layer) if (layer$type == "Band") layer$pale else layer$ink),
    pch = each(function(layer) {
      if (layer$type == "Points") marker_of(layer)[1L] else if (is.null(layer$style)) 15 else NA
    }),
    lty = each(function(layer) if (is.null(layer$style)) "blank" else layer$style),
    lwd = each(function(layer) layer[["lwd"]] %||% 1.5),
    seg.len = 1.5, ncol = columns, cex = small_text, bty = "n", xpd = NA
  )
}
