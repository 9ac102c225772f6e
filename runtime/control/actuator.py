"""From an action to a velocity."""

from firmware_bridge.base import clamp
from runtime.policy.spec import Action

ACTIONS = (
    Action("forward", speed_m_s=0.3),
    Action("left", turn_rad_s=1.0),
    Action("right", turn_rad_s=-1.0),
    Action("finish", ends_run=True),
)
FORWARD, LEFT, RIGHT, FINISH = range(len(ACTIONS))
PAUSE = -1  # Nobody commands anything. It is no action, and no policy learns it.
RATE_HZ = 10.0

_HOLD_GAIN_1_S = 2.0
_HOLD_LIMIT_RAD_S = 0.4


class Actuator:
    """Driving straight holds, by gyro, the heading at which the last command to turn ended."""

    def __init__(self, actions: tuple[Action, ...]) -> None:
        self._actions = actions
        self._held_rad = 0.0
        self._turning = False

    def velocity(self, index: int, heading_rad: float) -> tuple[float, float]:
        """Speed in m/s and turn rate in rad/s."""
        if self._turning:
            self._held_rad = heading_rad
        action = _STILL if index == PAUSE else self._actions[index]
        self._turning = action.turn_rad_s != 0
        if self._turning or action.speed_m_s == 0:
            return action.speed_m_s, action.turn_rad_s
        return action.speed_m_s, clamp(_HOLD_GAIN_1_S * (self._held_rad - heading_rad), _HOLD_LIMIT_RAD_S)


_STILL = Action("pause")
