"""Domains, alphabets, first kernels, layers, templates and Algorithm 1."""
