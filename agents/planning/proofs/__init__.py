"""Proving how far estimated values are from the optimum, whatever method found them.

Begin with `error_bounds`, which gives the argument. `bracketing` is for values whose Bellman
residual proves too little, and `prover` tries the two in order of cost. Last, `arrival` picks an
optimal policy that also ends the episode soon.
"""
