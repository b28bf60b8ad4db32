"""The report: the textbook's questions, each answered by a module that computes its section."""
