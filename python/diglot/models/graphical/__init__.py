"""Graphical models: Bayesian networks, Markov random fields and hidden Markov models."""

PUBLIC = {
    "bayes_net": "network.model.BayesNetModel",
    "make_bayes_net": "network.given.make_bayes_net",
    "BayesNet": "network.network.BayesNet",
    "read_bif": "network.bif.read_bif",
    "write_bif": "network.bif.write_bif",
    "independence_test": "network.independence.independence_test",
    "markov_field": "field.given.markov_field",
    "MarkovField": "field.field.MarkovField",
    "LoglinearField": "field.loglinear.LoglinearField",
    "grid_field": "field.grid.grid_field",
    "GridField": "field.grid.GridField",
    "hmm": "hmm.model.HMM",
    "hidden_markov": "hmm.given.hidden_markov",
    "HiddenMarkov": "hmm.by_hand.HiddenMarkov",
}
