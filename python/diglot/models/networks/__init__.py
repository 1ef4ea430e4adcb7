"""Neural networks: the perceptron, and the multilayer perceptron."""
