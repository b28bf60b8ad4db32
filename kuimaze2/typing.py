"""The course's type aliases."""

from gym_kuimaze import Action, State

Path = list[State]
ActionValues = dict[Action, float]
VTable = dict[State, float]
QTable = dict[State, ActionValues]
Policy = dict[State, Action]
