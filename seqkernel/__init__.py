"""The neural response and derived kernel of Smale et al. (2009)."""
