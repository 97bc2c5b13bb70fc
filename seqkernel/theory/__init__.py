"""The theory of strings: occurrence, the exact checker, and entropy."""
