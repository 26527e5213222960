"""Labels from anywhere: a survey or a label file as Detections, and labelled recordings to score or train on."""

from fastpam.labels.data import load_data
from fastpam.labels.labelled import LabelledRecording, grades, required
from fastpam.labels.sources import LabelSource, load, open_labels

__all__ = ["LabelSource", "LabelledRecording", "grades", "load", "load_data", "open_labels", "required"]
