"""Your name here. Read handout.md first."""


class Agent:
    def reset(self, seed=None):
        """Forget the last room."""

    def act(self, observation):
        """One of "Up", "Right", "Down", "Left", "Suck" and "NoOp"."""
        return "NoOp"
