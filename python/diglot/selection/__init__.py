"""Judging and choosing models: metrics, cross-validation, tuning, curves and bounds, for both languages."""
