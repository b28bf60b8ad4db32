"""Your name here. Read handout.md first."""


class RLAgent:
    def __init__(self, env, gamma, alpha):
        self.env, self.gamma, self.alpha = env, gamma, alpha

    def learn_policy(self):
        """A dict with an action for each state, learned by taking steps in `self.env`."""
        return {}
