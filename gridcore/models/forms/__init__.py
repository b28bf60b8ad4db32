"""The forms in which other libraries hold an MDP, each turned into the arrays of `TabularMDP`."""
