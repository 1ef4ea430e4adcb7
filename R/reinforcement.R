#' Reinforcement learning
#'
#' `dg_q_learning()` learns the value of each action by acting, with Q-learning or SARSA. `dg_policy_search()` learns a
#' policy directly: a score for each action in each state, or one that is linear in a continuous state.
#'
#' `plot()` takes `which`: the `"history"` of learning, or each state's `"values"` and action.
#'
#' @param process A process from [dg_mdp()]; a Gymnasium environment, or its id; or a list of your own: `reset()`,
#'   which gives a state; `step(state, action)`, which gives a list of the next `state`, the `reward`, `terminated`
#'   and optionally `truncated`; and the `actions`.
#' @param steps How long to learn. By default 5,000,000 steps of a process, and 1,000,000 of an environment.
#' @param episodes For `dg_q_learning()`, how long to learn, in place of `steps`. For `dg_policy_search()`, how many
#'   to run for each update of `"reinforce"`, or for each policy that `"cross_entropy"` tries.
#' @param algorithm `"q_learning"` learns the best policy's values, and `"sarsa"` those of the policy it follows.
#'   `"reinforce"` climbs the gradient of a softmax policy's return, less a learned baseline. `"cross_entropy"` tries
#'   a `population` of policies, and draws the next from the best fifth.
#' @param discount By default the process's own, or else 0.99.
#' @param learning_rate For `dg_q_learning()`, a fixed share of each error to correct. By default each value's rate
#'   starts at 1 and falls as far as its errors are noise. For `"reinforce"`, the step of Adam, by default 0.2.
#' @param epsilon A fixed chance of a random action. By default it falls evenly from 1 to 0.02.
#' @param max_steps Where an episode is cut short. By default the environment's own limit, or else 1,000.
#' @param bins Continuous states are cut into this many cells along each coordinate. By default 6.
#' @param seed Fixes the actions, and the outcomes of a process or a Gymnasium environment. By default it is drawn
#'   from R's generator.
#' @param iterations The number of updates. By default it depends on the algorithm and the kind of `process`.
#' @param population For `"cross_entropy"`. By default 50.
#' @param object An agent.
#' @param newdata The states to choose an action in: names, or if they are continuous, rows of numbers.
#' @param nsim The number of episodes.
#' @param ... Nothing.
#' @return An agent, with `policy`, where states are discrete; `q` and `values`, from `dg_q_learning()`; `weights`, of
#'   a linear policy; `history`, `method`, `steps` and `seed`. `simulate()` gives a row for each step. It needs the
#'   `process` again if that was your own functions, or an environment with options.
#' @examplesIf dg_available()
#' agent <- dg_q_learning(dg_grid_world(c(". . . +1", ". # . -1", "S . . .")), steps = 1e5, seed = 1)
#' plot(agent, which = c("history", "values"))
#'
#' corridor <- list(
#'   reset = function() 1,
#'   step = function(state, action) {
#'     state <- max(1, state + if (action == "right") 1 else -1)
#'     list(state = state, reward = -1, terminated = state == 5)
#'   },
#'   actions = c("left", "right")
#' )
#' dg_q_learning(corridor, steps = 1000, seed = 1)$policy
#' @export
dg_q_learning <- function(process, steps = NULL, episodes = NULL, algorithm = "q_learning", discount = NULL,
                          learning_rate = NULL, epsilon = NULL, max_steps = NULL, bins = NULL, seed = NULL) {
  engine_function("q_learning",
    process = as_environment(process), steps = steps, episodes = episodes, algorithm = algorithm, discount = discount,
    learning_rate = learning_rate, epsilon = epsilon, max_steps = max_steps, bins = bins, seed = seed
  )
}

#' @rdname dg_q_learning
#' @export
dg_policy_search <- function(process, algorithm = "reinforce", iterations = NULL, episodes = NULL, population = NULL,
                             learning_rate = NULL, discount = NULL, max_steps = NULL, seed = NULL) {
  engine_function("policy_search",
    process = as_environment(process), algorithm = algorithm, iterations = iterations, episodes = episodes,
    population = population, learning_rate = learning_rate, discount = discount, max_steps = max_steps, seed = seed
  )
}

#' @rdname dg_q_learning
#' @export
predict.dg_agent <- function(object, newdata = names(object$policy), ...) {
  refuse_dots(...)
  if (is.null(newdata)) fail("Give the states as `newdata`.")
  coordinates <- engine_attribute(object, "coordinates")
  one_state <- any(names(newdata) %in% coordinates)
  states <- if (is.null(dim(newdata)) && !one_state) unname(newdata) else without_row_names(newdata)
  if (any(colnames(states) %in% coordinates)) states <- as_table(states)
  engine_method(object, "predict", states = states)
}

#' @rdname dg_q_learning
#' @exportS3Method stats::simulate
simulate.dg_agent <- function(object, nsim = 1, seed = NULL, process = NULL, max_steps = NULL, ...) {
  engine_method(object, "simulate",
    episodes = nsim, seed = seed, process = as_environment(process), max_steps = max_steps, ...
  )
}

# A user's state and actions stay in R, so that `step` gets them back with their names and classes.
as_environment <- function(own) {
  if (!is.list(own) || is.object(own) || !is.function(own[["reset"]]) || !is.function(own[["step"]])) return(own)
  state <- coordinates <- NULL
  plain <- function(x) if (is.list(x)) lapply(unname(x), plain) else if (is.object(x)) as.character(x) else as.vector(x)
  labels <- names(own$actions) %||% plain(own$actions)
  position <- function(action) Position(function(label) identical(all.equal(label, action), TRUE), labels)
  # R's arithmetic leaves stray names, so only those of the first state count.
  observed <- function(x) {
    coordinates <<- coordinates %||% part_names(x)
    if (!length(coordinates) || length(x) != length(coordinates)) return(plain(x))
    stats::setNames(as.list(plain(if (setequal(names(x), coordinates)) x[coordinates] else x)), coordinates)
  }
  wrapped <- list(
    reset = function() observed(state <<- own$reset()),
    step = function(previous, action) {
      place <- if (is.list(labels)) position(action) else match(action, labels)
      outcome <- own$step(state, own$actions[[place]])
      if (!is.list(outcome) || !length(outcome)) return(outcome)
      first <- match("state", names(outcome), 1L)
      state <<- outcome[[first]]
      replace(outcome, first, list(observed(state)))
    },
    actions = labels
  )
  replace(own, names(wrapped), wrapped)
}

part_names <- function(x) {
  names <- as.character(names(x))
  if (length(names) > 1L && all(nzchar(names)) && !anyDuplicated(names)) names else character()
}
