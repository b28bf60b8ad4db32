def act(observation):
    return 1
