class Agent:
    def __init__(self, env):
        pass

    def find_path(self):
        return [(0, 0), (0, 1)]
