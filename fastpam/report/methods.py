"""How the survey was made, in words that can go into a paper."""

import hashlib
from collections.abc import Iterator
from typing import Any

import fastpam
import fastpam_models
from fastpam.report.checking import reviewed
from fastpam.report.findings import Findings
from fastpam.report.markup import counted, duration

_STAGES = {
    "whistles": "whistles were traced by a neural network",
    "calls": "click trains and pulsed calls were found and classified by a neural network",
    "regions": "sounds over the noise floor were found by region growing",
    "paper_regions": "sounds were found by region growing, after Cotillard et al. (2024)",
}


def paragraph(found: Findings) -> str:
    survey, checking = found.survey, found.checking
    settings, sentences = survey.settings, []
    if pipeline := settings.get("pipeline"):
        usable = [file for file in found.files if file.sample_rate and not file.error]
        rates = ", ".join(f"{rate / 1e3:g}" for rate in sorted({file.sample_rate or 0 for file in usable}))
        channels = (
            f"channel {', '.join(map(str, settings['channels']))}" if settings.get("channels") else "all channels"
        )
        sentences.append(
            f"Audio from {counted(len(usable), 'recording')} ({duration(found.analysed_s)} analysed"
            f"{f'; {rates} kHz' * bool(rates)}; {channels}) was processed with fastpam {survey.about['fastpam']}."
        )
        sentences += [_stage(name, stage) for name, stage in pipeline.items() if isinstance(stage, dict)]
        sentences.append(f"Detections that scored under {pipeline['min_score']:g} were discarded.")
    origins = survey.query("SELECT origin, count(*) FROM detections WHERE origin != 'review' GROUP BY 1 ORDER BY 1")
    if origins:
        names = ", ".join(name for name, _ in origins[:5]) + ", and others" * (len(origins) > 5)
        sentences.append(f"{counted(sum(count for _, count in origins), 'label')} came from other tools ({names}).")
    if settings.get("timezone"):
        sentences.append(f"Times that stated no zone were taken to be in {settings['timezone']}.")
    if settings.get("calibration_db") is not None:
        sentences.append(f"Levels assume a full scale of {settings['calibration_db']:g} dB re 1 µPa.")
    total = checking.total
    if checking.reviewers:
        sentences.append(
            f"Of {counted(total['predicted'], 'detection')}, {reviewed(total):,} were checked on their spectrograms"
            f" (by {', '.join(checking.reviewers)}), with {total['rejected']:,} rejected and {total['added']:,} added."
            " Counts leave out rejected detections, and include those that were not checked."
        )
    else:
        sentences.append("No detection has been checked by a person.")
    sentences.append("A call counts in the hour in which it starts, and rates are per hour of analysed audio.")
    return " ".join([*sentences, f"This report was made with fastpam {fastpam.__version__}."])


def flat_settings(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from flat_settings(value, "" if name == "pipeline" else f"{prefix}{name}.")
        elif value is not None:
            yield prefix + name, ", ".join(map(str, value)) if isinstance(value, list) else str(value)


def _stage(name: str, stage: dict[str, Any]) -> str:
    facts = []
    if model := stage.get("model"):
        shipped = {hashlib.sha256(path.read_bytes()).hexdigest(): path for path in fastpam_models.FOLDER.glob("*.onnx")}
        named = f" {shipped[model].name} as shipped with fastpam {fastpam.__version__}," if model in shipped else ""
        facts.append(f"model{named} SHA-256 {model[:12]}")
    low_hz, high_hz = stage.get("band_hz", (0, 1e6))
    if low_hz or high_hz < 1e6:
        facts.append(f"{low_hz / 1e3:g} to {high_hz / 1e3:g} kHz")
    if "sensitivity" in stage:
        facts.append(f"{stage['sensitivity']} sensitivity")
    sentence = _STAGES.get(name, f"the stage '{name}' was run") + f" ({'; '.join(facts)})" * bool(facts)
    return f"{sentence[0].upper()}{sentence[1:]}."
