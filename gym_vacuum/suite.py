"""The arguments of the rooms in the benchmark suite. An id's version rises if they change."""

# The last three rooms each differ from this one in a single difficulty.
_MEDIUM: dict[str, object] = {"size": (6, 6)}

ROOMS: dict[str, dict[str, object]] = {
    "VacuumSeen-v0": {"size": (4, 4), "sensors": ("dirty", "bump", "view:3")},
    "VacuumMemorySmall-v0": {"size": (4, 4)},
    "VacuumMemoryMedium-v0": _MEDIUM,
    "VacuumMemoryLarge-v0": {"size": (10, 10)},
    # Were Suck free, an agent could ignore the sensor. Cleaning still gains 10 in all.
    "VacuumNoisy-v0": _MEDIUM
    | {"sensors": ("dirty:0.2", "bump"), "performance": {"cleaned": 15, "suck": -5, "move": -1}},
    "VacuumSlippery-v0": _MEDIUM | {"actuators": {"slip": 0.1}},
    "VacuumEndless-v0": _MEDIUM | {"dirt_return": 0.005, "max_steps": 300},
}
# A robot that always starts at its dock learns only to stay there.
BATTERY_ROOM = {"size": 6, "any_cell": True, "flat_cost": 10}
