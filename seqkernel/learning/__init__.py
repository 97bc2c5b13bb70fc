"""Classifiers and regressors on neural responses, and their explanations."""
