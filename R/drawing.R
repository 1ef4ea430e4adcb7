# Drawing the engine's description of a figure (output/figure.py) in base graphics.
# Colours, ranges and the layout arrive worked out, so that both languages show the same plot.

marker_symbols <- c(dot = 16, ring = 1, cross = 4)
small_text <- 0.8

# The panels of R's plot.lm, by its numbers.
numbered_panels <- function(numbers) {
  panels <- c("residuals", "qq", "scale", NA, "leverage")[match(numbers, 1:5)]
  if (anyNA(panels)) fail("`which` can be 1, 2, 3 or 5, which are \"residuals\", \"qq\", \"scale\" and \"leverage\".")
  panels
}

draw_figure <- function(figure) {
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
  room <- panel_margins(panel, unique(labels))
  graphics::par(mar = room$margins)
  graphics::plot.new()
  log <- paste0(if (panel$log_x) "x", if (panel$log_y) "y", "")
  graphics::plot.window(unlist(panel$x_range), unlist(panel$y_range), log, xaxs = "i", yaxs = "i")
  for (layer in panel$layers) draw_layer(layer, text_scale)
  if (panel$axes) {
    draw_axis(1, panel$x_names, panel$x_label, room$bottom, room$upright)
    draw_axis(2, panel$y_names, panel$y_label, room$margins[2], !is.null(panel$y_names))
    graphics::box()
  }
  fitting <- (graphics::par("pin")[1] + 0.3) / graphics::strwidth(panel$title, "inches")
  graphics::mtext(panel$title, line = 0.4, cex = graphics::par("cex") * min(0.95, fitting))
  if (length(keyed)) draw_legend(keyed, room$legend_columns, room$legend_below)
}

# Margins, in lines, that hold the names on the axes, the title and the legend.
panel_margins <- function(panel, labels) {
  line <- graphics::par("cin")[2] * graphics::par("cex") * graphics::par("mex")
  widest <- function(text) max(0, graphics::strwidth(unlist(text), "inches", cex = small_text)) / line
  size <- graphics::par("fin") / line
  top <- 0.6 + length(strsplit(panel$title, "\n", fixed = TRUE)[[1]])
  legend <- legend_room(length(labels), widest(labels) + 3, size - c(0, top))
  right <- max(1, legend$width)
  left <- min(if (is.null(panel$y_names)) 3.1 else widest(panel$y_names) + 2.1, 0.4 * size[1])
  upright <- length(panel$x_names) * (widest(panel$x_names) + 0.7) > size[1] - left - right
  bottom <- min(if (upright) widest(panel$x_names) + 2.1 else 3.1, 0.4 * size[2])
  margins <- if (panel$axes) c(bottom, left, top, right) else c(0.2, 0.2, top - 0.4, right - 0.8)
  list(
    margins = margins + c(legend$height, 0, 0, 0), bottom = bottom, upright = upright,
    legend_columns = legend$columns, legend_below = legend$height > 0
  )
}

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

draw_axis <- function(side, names, label, margin, across) {
  if (is.null(names)) {
    at <- graphics::axTicks(side)
    plain <- graphics::par(c("xlog", "ylog")[side]) && all(at >= 1e-4 & at < 1e5) # R would write 1e+00
    graphics::axis(side, at, if (plain) as.character(signif(at)) else TRUE, cex.axis = small_text)
  } else if (length(names)) {
    graphics::axis(side, seq_along(names) - 1, unlist(names), las = 2 * across, cex.axis = small_text)
  }
  graphics::mtext(label, side, line = margin - 1.3, las = 0, cex = 0.9 * graphics::par("cex"))
}

draw_layer <- function(layer, text_scale) {
  switch(layer$type,
    Points = graphics::points(
      plottable(layer$x, layer$y),
      pch = marker_symbols[[layer$marker]], col = layer$ink,
      cex = layer$size * if (layer$marker == "ring") 1 else 0.8
    ),
    Line = graphics::lines(plottable(layer$x, layer$y), lty = layer$style, lwd = 1.5, col = layer$ink),
    Rule = graphics::abline(
      h = if (layer$axis == "y") layer$at, v = if (layer$axis == "x") layer$at,
      lty = layer$style, lwd = 1.5, col = layer$ink
    ),
    Band = draw_band(layer),
    Bars = {
      at <- seq_along(layer$lengths) - 1
      graphics::rect(0, at - 0.35, layer$lengths, at + 0.35, col = layer$ink, border = NA)
    },
    Text = draw_text(layer, 9 / graphics::par("ps") * layer$size * text_scale / graphics::par("cex")),
    Regions = draw_regions(layer),
    Contours = draw_contours(layer)
  )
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
  text <- unlist(layer$text)
  if (!length(text)) {
    return()
  }
  if (layer$boxed) {
    padding <- graphics::strheight("M", "inches", cex = cex) / 2
    side <- function(convert, at, extent, sign) {
      convert(convert(at, "user", "inches") + sign * (extent / 2 + padding), "inches", "user")
    }
    width <- graphics::strwidth(text, "inches", cex = cex)
    height <- graphics::strheight(text, "inches", cex = cex)
    graphics::rect(
      side(graphics::grconvertX, layer$x, width, -1), side(graphics::grconvertY, layer$y, height, -1),
      side(graphics::grconvertX, layer$x, width, 1), side(graphics::grconvertY, layer$y, height, 1),
      col = layer$pale, border = layer$ink, xpd = TRUE
    )
  }
  graphics::text(layer$x, layer$y, text, cex = cex, col = if (layer$boxed) "black" else layer$ink, xpd = TRUE)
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
      graphics::lines(curve$x, curve$y, lty = layer$style, lwd = 1.2, col = layer$ink)
    }
  }
}

# Outside the panel, where it can cover nothing.
draw_legend <- function(layers, columns, below) {
  each <- function(read) unlist(lapply(layers, read))
  x <- if (below) graphics::grconvertX(0.5, "nfc") else graphics::grconvertX(1 + 0.06 / graphics::par("pin")[1], "npc")
  y <- if (below) graphics::grconvertY(0, "nfc") else graphics::grconvertY(1, "npc")
  graphics::legend(
    x, y, paste0(each(function(layer) layer$label), if (columns > 1) "  "),
    xjust = if (below) 0.5 else 0, yjust = if (below) 0 else 1, x.intersp = 0.5,
    pt.cex = each(function(layer) if (layer$type == "Band") 2 else small_text),
    col = each(function(layer) if (layer$type == "Band") layer$pale else layer$ink),
    pch = each(function(layer) {
      if (layer$type == "Points") marker_symbols[[layer$marker]] else if (is.null(layer$style)) 15 else NA
    }),
    lty = each(function(layer) if (is.null(layer$style)) "blank" else layer$style),
    lwd = 1.5, seg.len = 1.5, ncol = columns, cex = small_text, bty = "n", xpd = NA
  )
}
