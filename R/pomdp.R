#' A partially observable decision process
#'
#' `dg_pomdp()` makes one from matrices, and `dg_read_pomdp()` from a file in Cassandra's format, where unnamed things
#' keep the file's numbers, from 0. `dg_update_belief()` applies Bayes' rule after an action and an observation, or
#' after several in turn.
#'
#' @param transitions,rewards,states,actions As matrices for [dg_mdp()].
#' @param observations For each action, a matrix of the chance of each observation (columns) in each state (rows)
#'   that the action leads to.
#' @param discount From 0 to 1. At 1, a solution needs a `horizon`.
#' @param observation_names By default those on the matrices, or else the numbers from 1.
#' @param start The first belief: a state, or the probability of each. By default all are equally likely.
#' @param path A file's name.
#' @param process,object A POMDP.
#' @param belief The probability of each state, by name or in order. `NULL` is the process's `start`.
#' @param action,observation What was done, and what was then observed.
#' @param nsim The number of episodes, in which actions are taken at random.
#' @param seed One seed gives one result, in R and in Python. By default it is drawn from R's generator.
#' @param ... For `simulate()`, the first `belief`, and `max_steps`.
#' @return A POMDP, with `states`, `actions`, `observations`, `rewards`, `start` and `discount`.
#' @seealso [dg_solve_pomdp()]
#' @examplesIf dg_available()
#' even <- matrix(0.5, 2, 2)
#' tiger <- dg_pomdp(
#'   transitions = list(listen = diag(2), open_left = even, open_right = even),
#'   observations = list(
#'     listen = rbind(c(0.85, 0.15), c(0.15, 0.85)), open_left = even, open_right = even
#'   ),
#'   rewards = rbind(left = c(-1, -100, 10), right = c(-1, 10, -100)), discount = 0.95,
#'   states = c("left", "right"), observation_names = c("left", "right")
#' )
#' belief <- dg_update_belief(tiger, NULL, "listen", c("left", "left"))
#' solution <- dg_solve_pomdp(tiger)
#' predict(solution, belief)
#' plot(solution)
#' @export
dg_pomdp <- function(transitions, observations, rewards, discount, states = NULL, actions = NULL,
                     observation_names = NULL, start = NULL) {
  engine_function("pomdp",
    transitions = by_action(transitions), observations = by_action(observations), rewards = by_action(rewards),
    discount = discount, states = unname(states), actions = unname(actions),
    observation_names = unname(observation_names), start = start
  )
}

#' @rdname dg_pomdp
#' @export
dg_read_pomdp <- function(path) engine_function("read_pomdp", path = absolute_path(path))

#' @rdname dg_pomdp
#' @export
dg_update_belief <- function(process, belief, action, observation) {
  engine_method(process, "update_belief", belief = belief, action = unname(action), observation = unname(observation))
}

#' @rdname dg_pomdp
#' @exportS3Method stats::simulate
simulate.dg_pomdp <- function(object, nsim = 1, seed = NULL, ...) simulate.dg_mdp_solution(object, nsim, seed, ...)

#' Solve a POMDP
#'
#' Exactly if it is small, and else with a lower and an upper bound. `plot()` takes `which`: the `"value"` of every
#' belief, for two states; or the `"history"` of the changes.
#'
#' @inheritParams dg_pomdp
#' @param process A POMDP from [dg_pomdp()], whose page has an example.
#' @param method `"exact"` is value iteration by incremental pruning. `"point_based"` backs up only a sample of the
#'   beliefs that can be reached. `"auto"` is exact for up to 8 states and 8 observations, for as long as 200 alpha
#'   vectors suffice.
#' @param horizon The number of steps. By default there is no end, which needs a discount below 1.
#' @param tol With no horizon, how near the optimal values an exact solution is, and the change at which point-based
#'   backups stop.
#' @param max_iter With no horizon, the most iterations.
#' @param n_beliefs The number of beliefs that `"point_based"` samples. More give a better policy.
#' @param solution,object A solution.
#' @param belief,newdata A belief, or a matrix with one in each row. By default, the process's `start`.
#' @param step With a horizon, the step at which the belief is held, counted from 1.
#' @param nsim The number of episodes.
#' @return A solution, with `alpha_vectors` (a row for each, named by its action), `method`, `lower` and `upper`
#'   (between which lie both the optimal value and this policy's, at the start), `history` and `iterations`.
#'   `dg_value()` gives the value of each belief, and `predict()` the action to take.
#' @examplesIf dg_available()
#' even <- matrix(0.5, 2, 2)
#' rewards <- rbind(c(1, 0), c(-1, 0))
#' guess <- dg_pomdp(list(diag(2), diag(2)), list(diag(2), even), rewards, discount = 0.9)
#' dg_value(dg_solve_pomdp(guess), c(0.3, 0.7))
#' @export
dg_solve_pomdp <- function(process, method = "auto", horizon = NULL, tol = 1e-7, max_iter = NULL, n_beliefs = 1000,
                           seed = NULL) {
  engine_function("solve_pomdp",
    process = process, method = method, horizon = horizon, tol = tol, max_iter = max_iter, n_beliefs = n_beliefs,
    seed = seed
  )
}

#' @rdname dg_solve_pomdp
#' @export
dg_value <- function(solution, belief = NULL, step = 1) {
  engine_method(solution, "value", belief = without_row_names(belief), step = step)
}

#' @rdname dg_solve_pomdp
#' @export
predict.dg_pomdp_solution <- function(object, newdata = NULL, step = 1, ...) {
  engine_method(object, "predict", belief = without_row_names(newdata), step = step, ...)
}

#' @rdname dg_solve_pomdp
#' @exportS3Method stats::simulate
simulate.dg_pomdp_solution <- function(object, nsim = 1, seed = NULL, ...) {
  simulate.dg_mdp_solution(object, nsim, seed, ...)
}
