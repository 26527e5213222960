"""What all detectors and tracers share: they are scored by running them as `detect` does."""

from pathlib import Path

from fastpam.archive.observer import Observer
from fastpam.detection.boxes.placing import stages_of
from fastpam.detection.model import load_model
from fastpam.detection.pipeline import Pipeline
from fastpam.detection.settings import Settings
from fastpam.detections import Detections
from fastpam.evaluation import Evaluation
from fastpam.evaluation.calls import score_calls
from fastpam.evaluation.subjects import detect_in
from fastpam.labels import LabelledRecording
from fastpam.training.plan import Plan, Recordings, Trainer

_DOUBTFUL_SCORE = 0.05  # mean average precision is an area under the whole curve


class FinderTrainer(Trainer):
    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        self._held_out: list[LabelledRecording] = []
        self._found: list[Detections] = []

    def as_learnt(self, recording: LabelledRecording) -> LabelledRecording:
        """With its labels as this network is to give them."""
        return recording

    def find(self, model: Path, held_out: Recordings) -> list[Detections]:
        others = {stage: None for stage in ("whistles", "calls") if stage not in stages_of(load_model(model))}
        pipeline = Pipeline(models=[model], min_score=_DOUBTFUL_SCORE, settings=others)
        return detect_in(pipeline, held_out, 0, None, Observer())

    def try_on(self, model: Path, held_out: Recordings) -> None:
        learnt = [self.as_learnt(recording) for recording in held_out]
        self._held_out += learnt
        self._found += self.find(model, learnt)

    def evaluation(self) -> Evaluation:
        sought = self.description["labels"]
        result = score_calls(
            self._held_out, [rows[rows.score >= Settings.min_score] for rows in self._found], sought=sought
        )
        whole = score_calls(self._held_out, self._found, sought=sought)
        result.summary.update({name: whole[name] for name in ("map50", "map50_95")})
        result.curves.update(whole.curves)
        return result
