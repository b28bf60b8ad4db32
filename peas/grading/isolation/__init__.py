"""Running a student's code in a process of its own, with limits.

The sweeps' workers do not serve here: they trust their code, send pickles back, and run many calls
in one process. `launcher.py`, `student.py` and `clock.py` run in the grader, `server.py` in the
fork server, and `child.py`, `connection.py` and `own_clock.py` in the student's process.
"""
