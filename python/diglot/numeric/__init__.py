"""Numerical building blocks. They know arrays, and nothing of models or data frames."""
