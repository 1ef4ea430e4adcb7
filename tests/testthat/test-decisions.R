wait <- rbind(c(0.1, 0.9, 0), c(0.1, 0, 0.9), c(0.1, 0, 0.9))
moves <- list(wait = wait, cut = cbind(c(1, 1, 1), 0, 0))
rewards <- cbind(wait = c(0, 0, 4), cut = c(0, 1, 2))
ages <- c("young", "grown", "old")
forest <- dg_mdp(moves, rewards, 0.9, states = ages)
published <- c(young = 26.244, grown = 29.484, old = 33.484)
world <- dg_grid_world(c(". . . +1", ". # . -1", "S . . ."))
even <- matrix(0.5, 2, 2)
tiger <- dg_pomdp(
  list(listen = diag(2), open_left = even, open_right = even),
  list(rbind(c(0.85, 0.15), c(0.15, 0.85)), even, even), rbind(c(-1, -100, 10), c(-1, 10, -100)), 0.95,
  states = c("left", "right"), observation_names = c("left", "right")
)

test_that("the forest has its published values, by name", {
  for (solution in list(dg_value_iteration(forest), dg_policy_iteration(forest))) {
    expect_equal(solution$values, published, tolerance = 1e-9)
    expect_identical(solution$policy, c(young = "wait", grown = "wait", old = "wait"))
    expect_identical(dimnames(solution$q), list(ages, c("wait", "cut")))
  }
  expect_equal(dg_evaluate_policy(forest, "cut")$values, c(young = 0, grown = 1, old = 2))
  expect_equal(dg_evaluate_policy(forest, solution$policy[3:1])$values, published)
  expect_equal(dg_evaluate_policy(forest, factor(solution$policy))$values, published)
  expect_identical(predict(dg_backward_induction(forest, 3), step = 3), c("wait", "cut", "wait"))
})

test_that("every form that R holds transitions in gives one process", {
  stacked <- aperm(simplify2array(moves), c(3, 1, 2))
  dimnames(stacked)[2:3] <- list(ages, ages)
  shuffled <- lapply(moves, function(each) `dimnames<-`(each, list(ages, ages))[, 3:1])
  forms <- list(
    dg_mdp(stacked, rewards, 0.9), dg_mdp(shuffled, rewards[, 2:1], 0.9),
    dg_mdp(lapply(shuffled, Matrix::Matrix, sparse = TRUE), as.data.frame(rewards), 0.9),
    dg_mdp(generics::tidy(forest), discount = 0.9)
  )
  for (process in forms) expect_equal(dg_value_iteration(process)$values, published, tolerance = 1e-9)
  only_cut <- dg_mdp(moves, rewards, 0.9, allowed = cbind(wait = rep(FALSE, 3), cut = TRUE))
  expect_identical(unname(dg_value_iteration(only_cut)$policy), rep("cut", 3))
  expect_error(dg_mdp(simplify2array(moves), rewards, 0.9), "MDPtoolbox", class = "diglot_error")
})

test_that("simulation obeys set.seed, and its transitions can be counted", {
  solution <- dg_value_iteration(world)
  steps <- withr::with_seed(1, simulate(solution, 2000))
  expect_identical(withr::with_seed(1, simulate(solution, 2000)), steps)
  returns <- tapply(steps$discounted, steps$episode, sum)
  expect_lt(abs(mean(returns) - 0.705308), 4 * sd(returns) / sqrt(2000))
  expect_identical(simulate(solution, seed = 1, start = "1,3")$state[1L], "1,3")
  counted <- dg_value_iteration(dg_mdp(steps, discount = 1))
  expect_equal(counted$values[["3,1"]], mean(returns))
})

test_that("an environment of R functions keeps its states and actions as R's own", {
  room <- list(
    reset = function() c(x = 1, y = 1),
    step = function(state, action) {
      state[] <- pmin(state[c("x", "y")] + action, 3)
      list(reward = -1, state = state, terminated = all(state == 3))
    },
    actions = list(east = c(1, 0), north = c(0, 1))
  )
  agent <- dg_q_learning(room, 2000, discount = 1, seed = 1)
  expect_identical(agent$values[["1,1"]], -4)
  expect_identical(predict(agent, c("3,1", "1,3")), c("north", "east"))
  expect_identical(nrow(simulate(agent, process = room)), 4L)
  room$step <- function(state, action) stop("a fault of the user's")
  expect_error(dg_q_learning(room, 10), "a fault of the user's")
})

test_that("a linear policy is learned for continuous states", {
  drift <- list(
    reset = function() stats::runif(1, -1, 1),
    step = function(state, action) list(state + action / 4, -1, abs(state + action / 4) > 1),
    actions = c(-1, 1)
  )
  agent <- withr::with_seed(1, dg_policy_search(drift, iterations = 20))
  expect_equal(predict(agent, cbind(c(-0.7, 0.7))), c(-1, 1))
})

test_that("a Gymnasium environment is taken by its id or as an object", {
  skip_if_not(reticulate::py_module_available("gymnasium"))
  lake <- dg_mdp("FrozenLake-v1", discount = 0.99)
  expect_equal(dg_policy_iteration(lake)$values[["0"]], 0.5420259320, tolerance = 1e-9)
  made <- reticulate::import("gymnasium")$make("FrozenLake-v1")
  expect_identical(dg_q_learning(made, 500, seed = 1)$q, dg_q_learning("FrozenLake-v1", 500, seed = 1)$q)
})

test_that("the tiger has its published value", {
  solution <- dg_solve_pomdp(tiger)
  expect_equal(dg_value(solution), 19.371368374, tolerance = 1e-9)
  expect_identical(dim(solution$alpha_vectors), c(9L, 2L))
  belief <- dg_update_belief(tiger, NULL, "listen", c("left", "left"))
  expect_equal(belief, c(left = 0.85^2, right = 0.15^2) / (0.85^2 + 0.15^2))
  expect_identical(predict(solution, rbind(belief, 0.5)[, 2:1]), c("open_right", "listen"))
  expect_identical(nrow(simulate(solution, 2, seed = 1, max_steps = 5)), 10L)
  expect_identical(nrow(simulate(tiger, max_steps = 5)), 5L)
  path <- withr::local_tempfile(lines = c("discount: 0.9", "values: gain"))
  expect_error(dg_read_pomdp(path), "line 2", class = "diglot_error")
})

test_that("states may be a data frame's one column", {
  solution <- dg_value_iteration(dg_grid_world(c(". . +1", "S . -1")))
  expect_identical(predict(solution, data.frame(state = c("2,1", "1,2"))), predict(solution, c("2,1", "1,2")))
  expect_error(predict(solution, data.frame(row = 1, column = 2)), "one column", class = "diglot_error")
})

test_that("a data frame's row names are matched, and a repeated name is refused", {
  moves <- data.frame(y = c(1, 0.5), x = c(0, 0.5), row.names = c("x", "y"))
  process <- dg_mdp(list(go = moves), data.frame(go = 2:1, row.names = c("y", "x")), 0.5)
  expect_equal(dg_policy_iteration(process)$values, c(x = 2.8, y = 3.6))
  expect_equal(dg_hidden_markov(moves, rates = 1:2)$transitions["x", "y"], 1)
  covariance <- data.frame(y = c(0, 4), x = c(1, 0), row.names = c("x", "y"))
  expect_equal(diag(dg_gaussian(c(x = 0, y = 0), covariance)$covariance), c(x = 1, y = 4))
  expect_error(dg_evaluate_policy(process, c(x = "go", y = "go", x = "go")), "`x` is given twice")
})

test_that("a matrix of text is not read as one long vector", {
  world <- dg_grid_world(rbind(c(".", ".", "G"), c("S", "#", "-1")))
  expect_identical(world$rewards, dg_grid_world(c(". . G", "S # -1"))$rewards)
  expect_error(dg_evaluate_policy(dg_grid_world(c(". G", ". .")), matrix("up", 2L, 2L)), "matrix of text")
})

test_that("the parts of a state are matched by name", {
  for (state_of in c(c, list)) {
    step <- function(state, action) {
      x <- min(max(state[["x"]] + action, 0), 6)
      list(state_of(floor = 5, x = x), -abs(x - 3), FALSE)
    }
    corridor <- list(reset = function() state_of(x = 0, floor = 5), step = step, actions = c(-1, 1))
    agent <- dg_q_learning(corridor, steps = 1500, max_steps = 30, discount = 0.5, seed = 1)
    expect_equal(predict(agent, data.frame(floor = 5, x = c(1, 5))), c(1, -1))
    expect_equal(predict(agent, cbind(floor = 5, x = c(1, 5))), c(1, -1))
    expect_equal(predict(agent, c(floor = 5, x = 1)), 1)
  }
})
