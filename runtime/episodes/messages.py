"""The episode's topics and their ROS 2 message types."""

import math
from functools import cache
from typing import Any

from runtime.control.gate import Velocity
from runtime.episodes.records import Tick

HEADER, OUTCOME, CLOSING = "/memnav/header", "/memnav/outcome", "/memnav/closing"
TICK, STEP = "/memnav/tick", "/memnav/gate"
IMAGE, ODOMETRY, VELOCITY = "/camera/image/compressed", "/odom", "/cmd_vel"
POLICY_ATTACHMENT = "policy.onnx"

TYPES = {
    HEADER: "std_msgs/String",
    OUTCOME: "std_msgs/String",
    CLOSING: "std_msgs/String",
    TICK: "memnav_msgs/Tick",
    STEP: "memnav_msgs/Step",
    IMAGE: "sensor_msgs/CompressedImage",
    ODOMETRY: "nav_msgs/Odometry",
    VELOCITY: "geometry_msgs/Twist",
}

_FIELDS = {
    "builtin_interfaces/Time": "int32 sec, uint32 nanosec",
    "std_msgs/String": "string data",
    "std_msgs/Header": "builtin_interfaces/Time stamp, string frame_id",
    "sensor_msgs/CompressedImage": "std_msgs/Header header, string format, uint8[] data",
    "geometry_msgs/Vector3": "float64 x, float64 y, float64 z",
    "geometry_msgs/Point": "float64 x, float64 y, float64 z",
    "geometry_msgs/Quaternion": "float64 x, float64 y, float64 z, float64 w",
    "geometry_msgs/Pose": "geometry_msgs/Point position, geometry_msgs/Quaternion orientation",
    "geometry_msgs/Twist": "geometry_msgs/Vector3 linear, geometry_msgs/Vector3 angular",
    "geometry_msgs/PoseWithCovariance": "geometry_msgs/Pose pose, float64[36] covariance",
    "geometry_msgs/TwistWithCovariance": "geometry_msgs/Twist twist, float64[36] covariance",
    "nav_msgs/Odometry": "std_msgs/Header header, string child_frame_id, geometry_msgs/PoseWithCovariance pose, "
    "geometry_msgs/TwistWithCovariance twist",
    "memnav_msgs/Pose": "float64 x_m, float64 y_m, float64 heading_rad, float64 travelled_m",
    "memnav_msgs/Sighting": "string name, int32[4] box, float64 bearing_rad, float64 distance_m",
    "memnav_msgs/Tick": "uint32 index, float64 time_s, float64 frame_s, memnav_msgs/Pose pose, "
    "memnav_msgs/Sighting[] sightings, float32[] features, string driver, int32 action, float64 speed_m_s, "
    "float64 turn_rad_s, float32[] probabilities, float32 variance, float32[] samples, float32[] memory",
    "memnav_msgs/Request": "float64 time_s, float64 speed_m_s, float64 turn_rad_s, float64 variance, bool finish, "
    "bool by_pad",
    "memnav_msgs/Inputs": "float64 now_s, float64 feedback_s, float64 frame_s, memnav_msgs/Request request, "
    "uint32 faults, float64 tick_running_s, float64 battery_v, float64 travelled_m, bool pad_connected",
    "memnav_msgs/Step": "memnav_msgs/Inputs inputs, string state, float64 speed_m_s, float64 turn_rad_s",
}


@cache
def schema(kind: str) -> tuple[str, str]:
    """A type's full name, and its definition followed by those of the types inside it."""
    needed = [kind]
    for name in needed:
        inner = dict.fromkeys(field.split()[0].removesuffix("[]") for field in _FIELDS[name].split(", "))
        needed += [other for other in inner if other in _FIELDS and other not in needed]
    texts = [_FIELDS[name].replace(", ", "\n") + "\n" for name in needed]
    others = (f"{'=' * 80}\nMSG: {name}\n{text}" for name, text in zip(needed[1:], texts[1:], strict=True))
    return kind.replace("/", "/msg/"), texts[0] + "".join(others)


def _header(time_s: float, frame: str) -> dict[str, Any]:
    return {"stamp": {"sec": int(time_s), "nanosec": int(time_s % 1 * 1e9)}, "frame_id": frame}


def image(time_s: float, jpeg: bytes) -> dict[str, Any]:
    return {"header": _header(time_s, "camera"), "format": "jpeg", "data": jpeg}


def twist(velocity: Velocity) -> dict[str, Any]:
    return {"linear": {"x": velocity[0]}, "angular": {"z": velocity[1]}}


def odometry(tick: Tick, before: Tick) -> dict[str, Any]:
    x, y, heading, _ = tick.pose
    elapsed_s = tick.time_s - before.time_s or 1.0
    ahead_m = (x - before.pose.x_m) * math.cos(heading) + (y - before.pose.y_m) * math.sin(heading)
    pose = {"position": {"x": x, "y": y}, "orientation": {"z": math.sin(heading / 2), "w": math.cos(heading / 2)}}
    velocity = ahead_m / elapsed_s, (heading - before.pose.heading_rad) / elapsed_s
    return {
        "header": _header(tick.time_s, "odom"),
        "child_frame_id": "base_link",
        "pose": {"pose": pose, "covariance": [0.0] * 36},
        "twist": {"twist": twist(velocity), "covariance": [0.0] * 36},
    }
