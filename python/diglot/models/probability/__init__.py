"""The probability behind the models: Gaussians, joint tables and the curse of dimensionality."""
