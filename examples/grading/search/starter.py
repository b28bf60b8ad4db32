"""Your name here. Read handout.md first."""


class Agent:
    def __init__(self, env):
        self.env = env

    def find_path(self):
        """A cheapest list of states from the start to a goal, or None if there is none."""
        return None
