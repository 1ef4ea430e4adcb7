"""Linear regression, and the least-squares step that other models build on."""
