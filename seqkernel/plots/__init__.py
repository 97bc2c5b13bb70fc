"""Pictures of results, as matplotlib figures."""
