"""Describes an Ultralytics ONNX export, which says nothing of sound, as a detector on the whistle paper's pictures."""

import re
from typing import Any

WHISTLE_PICTURE = {
    "kind": "picture",
    "band_hz": [0, 48_000],
    "shortest_s": 6.0,
    "longest_s": 6.0,
    "size": [640, 640],
    "frame_s": 1024 / 96_000,
    "scale": "floor",
    "range_db": 20.0,
    "gamma": 0.5,
    "dark_is_loud": True,
    "channels": 3,
}


def is_ultralytics(properties: dict[str, str]) -> bool:
    return properties.get("task") == "detect" and {"names", "imgsz"} <= properties.keys()


def ultralytics_description(properties: dict[str, str]) -> dict[str, Any]:
    """Its values are Python literals, which are matched here and never evaluated."""
    names = re.findall(r"""\d: (?:'([^']*)'|"([^"]*)")""", properties["names"])
    size = [int(side) for side in re.findall(r"\d{1,5}", properties["imgsz"])]
    return {
        "format_version": 1,
        "task": "detector",
        "architecture": "yolov8",
        "labels": [single or double for single, double in names],
        "front_end": WHISTLE_PICTURE | {"size": size},
        "overlap": 0.25,
        "suppressed": properties.get("end2end") == "True" or "'nms': True" in properties.get("args", ""),
    }
