"""Comparing inputs: settings from the data, kernel matrices, distances and trees."""
