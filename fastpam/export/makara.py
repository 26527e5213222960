"""Hourly presence as the tables ``analyses`` and ``detections`` of NOAA's Makara database."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from fastpam.errors import FormatError, SettingsError
from fastpam.export.presence import Presence
from fastpam.labels.sources import LabelSource

CALL_TYPES = {
    "whistle": "OD_WHIS",
    "echolocation": "OD_CLICK_MIX",
    "pulsed_call": "OD_BURST_PULSE",
    "hfpc": "OD_BURST_PULSE",
    "contact_call": "OD_PULSE",
}
_CODE = re.compile(r"[A-Z0-9_-]+")


@dataclass(frozen=True)
class MakaraCodes:
    """Codes that only the user knows. ``recording`` and ``detector`` are needed for ``analyses`` alone."""

    organization: str | None = None
    deployment: str | None = None
    sound_source: str | None = None
    recording: str | None = None
    detector: str | None = None
    analysis: str = "FASTPAM"
    call_types: Mapping[str, str] = field(default_factory=dict)

    def check(self, with_analyses: bool) -> None:
        names = ["organization", "deployment", "sound_source", "analysis", *(["recording", "detector"] * with_analyses)]
        if missing := [f"--{name.replace('_', '-')}" for name in names if not getattr(self, name)]:
            raise SettingsError(f"Makara's tables need your codes for {', '.join(missing)}")
        for code in [*(getattr(self, name) for name in names), *self.call_types.values()]:
            if not _CODE.fullmatch(code) or code.startswith("-"):
                raise SettingsError(f"{code!r} is no Makara code: those hold capitals, digits, _ and -")

    def keys(self) -> dict[str, Any]:
        return {
            "deployment_organization_code": self.organization,
            "deployment_code": self.deployment,
            "analysis_organization_code": self.organization,
            "analysis_code": self.analysis,
        }


def detection_rows(presence: Presence, codes: MakaraCodes) -> Iterator[dict[str, Any]]:
    """A row for each hour and call type: detected, not detected, or not available because it was not analysed."""
    if not presence.hours or presence.hours[0].effort_s is None:
        raise FormatError("Makara's tables need effort, which only a survey with analysed audio holds")
    if not all(hour.is_utc for hour in presence.hours):
        raise FormatError("Makara's tables need UTC, and the recorder's zone is unknown: detect with --timezone")
    call_types = CALL_TYPES | dict(codes.call_types)
    if unknown := [label for label in presence.labels if label not in call_types]:
        raise SettingsError(
            f"{unknown[0]!r} has no Makara call type: pass --call-type '{unknown[0]}=OD_MIX' or the like"
        )
    for hour in presence.hours:
        counts = Counter({call_types[label]: 0 for label in presence.labels} or {"OD_MIX": 0})
        for label, count in hour.counts.items():
            counts[call_types[label]] += count
        for call_type, count in sorted(counts.items()):
            yield codes.keys() | {
                "detection_start_datetime": _timestamp(hour.start),
                "detection_end_datetime": _timestamp(hour.start + 1),
                "detection_effort_secs": hour.effort_s,
                "detection_sound_source_code": codes.sound_source,
                "detection_call_type_code": call_type,
                "detection_n_total": count if hour.analysed else None,
                "detection_result_code": "DETECTED" if count else "NOT_DETECTED" if hour.analysed else "NOT_AVAILABLE",
                "localization_method_code": None,
                "localization_latitude": None,
                "localization_depth_method_code": None,
                "localization_depth_m": None,
            }


def analysis_row(presence: Presence, codes: MakaraCodes, source: LabelSource) -> dict[str, Any]:
    """Nothing is marked as validated or for release: those are the user's to state."""
    return codes.keys() | {
        "recording_codes": codes.recording,
        "analysis_sound_source_codes": codes.sound_source,
        "analysis_granularity_code": "INTERVAL",
        "analysis_start_datetime": _timestamp(presence.hours[0].start),
        "analysis_end_datetime": _timestamp(presence.hours[-1].start + 1),
        "analysis_sample_rate_khz": source.lowest_rate() / 1000,
        "analysis_processing_code": "POST_PROCESSED",
        "analysis_quality_code": "NOT_VALIDATED",
        "analysis_protocol_reference": f"Automatic detection by fastpam {source.release()}",
        "analysis_release_data": "FALSE",
        "analysis_release_pacm": "FALSE",
        "detector_codes": codes.detector,
        "detector_version": f"fastpam {source.release()}",
    }


def _timestamp(hour: np.datetime64) -> str:
    return f"{hour.astype('datetime64[s]')}Z"
