"""The vacuum worlds. Importing this package registers their ids, such as `Vacuum2D-v0`."""

from gridcore import register_world
from gridcore.registration import register
from gym_vacuum.actuators import Actuators
from gym_vacuum.battery import Battery
from gym_vacuum.env import Vacuum2DEnv, Vacuum2DVectorEnv, VacuumTrivialEnv, VacuumTrivialVectorEnv
from gym_vacuum.generator import OneOf
from gym_vacuum.performance import MEASURES, Performance
from gym_vacuum.room import Room
from gym_vacuum.rules import Effect
from gym_vacuum.sensor_base import Sensor
from gym_vacuum.sensors import SENSORS
from gym_vacuum.suite import BATTERY_ROOM, ROOMS

# Thresholds are rounded down. Two cells: 95% of the optimum, 38/3. The room's optimum is for an
# agent that sees everything; 75% of it is within reach of the default sensors.
for _name, _threshold in {"VacuumTrivial": 12.0, "Vacuum2D": 265.0}.items():
    register(
        f"{_name}-v0",
        entry_point=f"gym_vacuum:{_name}Env",
        vector_entry_point=f"gym_vacuum:{_name}VectorEnv",
        reward_threshold=_threshold,
    )
for _id, _arguments in ROOMS.items():
    register(_id, "gym_vacuum:Vacuum2DEnv", "gym_vacuum:Vacuum2DVectorEnv", arguments=_arguments)
register_world("VacuumBattery-v0", Battery)
register_world("VacuumBatteryRoom-v0", Battery, **BATTERY_ROOM)

__all__ = [
    "MEASURES",
    "SENSORS",
    "Actuators",
    "Effect",
    "OneOf",
    "Performance",
    "Room",
    "Sensor",
    "Vacuum2DEnv",
    "Vacuum2DVectorEnv",
    "VacuumTrivialEnv",
    "VacuumTrivialVectorEnv",
]
