"""What Python users call: fit functions, results, printing and plots."""
