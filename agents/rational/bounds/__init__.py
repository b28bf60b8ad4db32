"""Upper bounds on the expected score in a vacuum room of any size.

`clairvoyance` is for an agent that sees everything, and `hidden_dirt` for one that senses dirt only
in its own cell. Both use the linear program in `count_bound`, and the averages in `effects`.
"""
