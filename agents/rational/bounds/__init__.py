"""Upper bounds on the expected score in a vacuum room of any size.

`clairvoyance` is for an agent that sees everything, and `hidden_dirt` for one that senses dirt only
in its own cell. Both use the linear program and the average effects in `count_bound`.
"""
