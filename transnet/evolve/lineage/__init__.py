"""Lineages: one parent, its brood, and one survivor."""
