"""`auto` at γ = 1: split the MDP into strongly connected components, solve each, and prove it.

Begin with `solver`. `splitting` finds the components, and `single_states` solves the commonest.
Of any other, `part` makes a small MDP, `structure` settles what its graph alone can settle, and
`sweeps` finds and proves the rest, with the help of `settling` if it is large or slow.
"""
