"""Tabular MDPs and POMDPs, the forms in which other libraries hold them, and their files."""
