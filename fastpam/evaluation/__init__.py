"""Scores detectors and their detections against labels."""

from fastpam.evaluation.result import Evaluation
from fastpam.evaluation.scoring import evaluate

__all__ = ["Evaluation", "evaluate"]
