"""Your name here. Read handout.md first."""


class ValueIterationAgent:
    def __init__(self, env, gamma, epsilon):
        self.env, self.gamma, self.epsilon = env, gamma, epsilon

    def find_policy(self):
        """A dict with a best action for each state that is not terminal."""
        return {}
