"""Surveys: one SQLite file that holds an archive's files, effort, detections and settings."""

from fastpam.survey.database import is_survey
from fastpam.survey.files import SurveyFile
from fastpam.survey.reading import Survey

__all__ = ["Survey", "SurveyFile", "is_survey"]
