#' A Markov decision process
#'
#' `dg_mdp()` makes one from matrices, from a table, or from a Gymnasium environment. `dg_grid_world()` makes one
#' from a few lines of text, and names its states `"row,column"`, from `"1,1"` at the top left.
#'
#' @param transitions One of three things. A list with a matrix for each action, dense or from the Matrix package, of
#'   the chance of going from each state (rows) to each (columns); or the array `[action, from, to]`. A data frame
#'   with the columns `state`, `action`, `next_state`, `probability` and `reward`, and optionally `terminated`; with
#'   no probabilities, its rows are observed transitions, which are counted. Or a Gymnasium environment that has a
#'   table of transitions, or its id.
#' @param rewards Beside matrices, the reward of each state (rows) and action (columns); of each state; or, laid out
#'   as `transitions` is, of each transition.
#' @param discount What a reward is worth for each step that it is put off, from 0 to 1. With a `horizon`, 1.
#' @param states,actions Their names. By default those in the data, or else the numbers from 1.
#' @param terminal The states that pay their own reward once and end the episode. A state that has no way out and
#'   pays nothing is terminal already.
#' @param allowed Beside matrices, whether each state (rows) allows each action (columns). A reward of `-Inf` forbids
#'   an action too, as does leaving it out of a table.
#' @param start The state where episodes begin, or the probability of each. By default any that is not terminal.
#' @param horizon The number of steps, if it is finite.
#' @param layout Lines of text, or a matrix of cells. A cell is `.` (open), `S` (open, and a start), `#` (a wall), or
#'   a number: a terminal cell with that reward. `G` is 1. Cells are set apart by spaces, or else are one character.
#' @param step_reward The reward of each move from an open cell.
#' @param slip The chance that a move goes to one side or the other, in place of forward.
#' @return A process, with `states`, `actions`, `rewards`, `terminal`, `discount` and `horizon`. `tidy()` gives its
#'   transitions as a data frame.
#' @seealso [dg_value_iteration()] and [dg_q_learning()]
#' @examplesIf dg_available()
#' forest <- dg_mdp(
#'   list(wait = rbind(c(0.1, 0.9, 0), c(0.1, 0, 0.9), c(0.1, 0, 0.9)), cut = cbind(c(1, 1, 1), 0, 0)),
#'   rewards = cbind(wait = c(0, 0, 4), cut = c(0, 1, 2)), discount = 0.9,
#'   states = c("young", "grown", "old")
#' )
#' forest
#' plot(dg_grid_world(c(". . . +1", ". # . -1", "S . . .")))
#' @export
dg_mdp <- function(transitions, rewards = NULL, discount = NULL, states = NULL, actions = NULL, terminal = NULL,
                   allowed = NULL, start = NULL, horizon = NULL) {
  engine_function("mdp",
    transitions = by_action(transitions), rewards = by_action(rewards), discount = discount, states = unname(states),
    actions = unname(actions), terminal = terminal, allowed = by_action(allowed), start = start, horizon = horizon
  )
}

#' @rdname dg_mdp
#' @export
dg_grid_world <- function(layout, step_reward = -0.04, slip = 0.2, discount = 1, horizon = NULL) {
  if (is.matrix(layout)) layout <- apply(layout, 1L, paste, collapse = " ")
  engine_function("grid_world",
    layout = unname(layout), step_reward = step_reward, slip = slip, discount = discount, horizon = horizon
  )
}

# An array becomes a list of matrices, which keep their names on the way to the engine.
by_action <- function(x) {
  x <- as_plain_numbers(x)
  if (is.array(x) && length(dim(x)) == 3L) x <- apply(x, 1L, identity, simplify = FALSE)
  if (is.list(x) && !is.object(x)) lapply(x, by_action) else x
}

#' Plan in a decision process
#'
#' The optimal values and policy of a known process, or the values of a given policy. Ties go to the first action. A
#' discount of 1 is refused where episodes need not end. With a horizon, each of these works backwards from it.
#'
#' `plot()` takes `which`: the `"values"` and the policy, as arrows in a grid world; or the `"history"`.
#'
#' @param process A process from [dg_mdp()] or [dg_grid_world()].
#' @param tol No value is further than this from the true one. The solution's `bound` says how near they are.
#' @param max_iter The most iterations. By default, as many as `tol` takes.
#' @param method `"exact"` solves for each policy's values, and `"modified"` takes a few sweeps towards them.
#'   `"auto"` is exact up to 2,000 states.
#' @param horizon The number of steps, in place of the process's own.
#' @param policy An action for each state, by name or in order, or one for all; the probability of each action
#'   (columns) in each state (rows); or a solution or an agent.
#' @param object A solution.
#' @param newdata The states to choose an action in. By default, all.
#' @param step With a horizon, the step at which the choice is made, counted from 1.
#' @param nsim The number of episodes.
#' @param seed One seed gives one result, in R and in Python. By default it is drawn from R's generator.
#' @param ... For `simulate()`, `start`: the first state, or the probability of each; and `max_steps`: where an
#'   episode is cut short, by default the horizon, or else 1,000.
#' @return A solution, with `values`, `policy` and `q`; with a horizon, `values_by_step`; `bound`, `history` (of the
#'   Bellman residual), `iterations` and `method`. `simulate()` gives a row for each step. An episode's `discounted`
#'   rewards sum to its return.
#' @examplesIf dg_available()
#' world <- dg_grid_world(c(". . . +1", ". # . -1", "S . . ."))
#' solution <- dg_value_iteration(world)
#' plot(solution)
#' predict(solution, c("3,1", "3,4"))
#' simulate(solution, seed = 1)
#' dg_evaluate_policy(world, "up")$values
#' @export
dg_value_iteration <- function(process, tol = 1e-8, max_iter = NULL) {
  engine_function("value_iteration", process = process, tol = tol, max_iter = max_iter)
}

#' @rdname dg_value_iteration
#' @export
dg_policy_iteration <- function(process, tol = 1e-8, max_iter = NULL, method = "auto") {
  engine_function("policy_iteration", process = process, tol = tol, max_iter = max_iter, method = method)
}

#' @rdname dg_value_iteration
#' @export
dg_backward_induction <- function(process, horizon = NULL) {
  engine_function("backward_induction", process = process, horizon = horizon)
}

#' @rdname dg_value_iteration
#' @export
dg_evaluate_policy <- function(process, policy, tol = 1e-8) {
  if (is.matrix(policy) && is.character(policy) && ncol(policy) > 1L) {
    fail("`policy` is a matrix of text. Give a vector with an action for each state, by name or in order.")
  }
  if (is.factor(policy)) policy <- stats::setNames(as.character(policy), names(policy))
  engine_function("evaluate_policy", process = process, policy = by_action(policy), tol = tol)
}

#' @rdname dg_value_iteration
#' @export
predict.dg_mdp_solution <- function(object, newdata = names(object$values), step = 1, ...) {
  states <- if (is.data.frame(newdata)) newdata else unname(newdata)
  engine_method(object, "predict", states = states, step = step, ...)
}

#' @rdname dg_value_iteration
#' @exportS3Method stats::simulate
simulate.dg_mdp_solution <- function(object, nsim = 1, seed = NULL, ...) {
  engine_method(object, "simulate", episodes = nsim, seed = seed, ...)
}
