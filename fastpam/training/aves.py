"""The beluga paper's AVES: a frozen encoder of waveforms, and scikit-learn heads on its mean embedding."""

import warnings
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import onnx
import torch
from onnx import helper
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.class_weight import compute_sample_weight
from torch import Tensor, nn

from fastpam.detection.boxes.views import Waveform
from fastpam.detection.model import Model
from fastpam.errors import FormatError, ModelError, SettingsError, require
from fastpam.training import excerpts
from fastpam.training.classifying import ClassifierTrainer
from fastpam.training.data import common_top_hz
from fastpam.training.export import described, exported, refuse_difference
from fastpam.training.plan import Plan, Recordings
from fastpam.training.pretrained import loading

_EMBEDDING = "fastpam_embedding"


class AvesTrainer(ClassifierTrainer):
    DEFAULTS: ClassVar[dict[str, Any]] = {
        "rate_hz": 120_000,
        "longest_s": 3.0,
        "layers": 0,
        "spread": False,  # each feature's standard deviation over time, beside its mean
        "examples": 20_000,
    }
    OPTIONS: ClassVar[tuple[str, ...]] = ("weights", "presence", "search")

    def __init__(self, data: Recordings, plan: Plan) -> None:
        super().__init__(data, plan)
        if not plan.weights:
            raise SettingsError("aves needs --weights: the published ONNX file, from github.com/earthspecies/aves")
        if self.settings["rate_hz"] < 4_000 or not 0.1 <= self.settings["longest_s"] <= 10:
            raise SettingsError("rate_hz must be 4000 or more, and longest_s from 0.1 to 10")
        view = Waveform((0, min(self.settings["rate_hz"] / 2, common_top_hz(data))), 0.05, self.settings["longest_s"])
        self.learn(self.paper_examples(data, view), view, True, [plan.presence] if plan.presence else [])
        self.description["window_s"] = min(1.5, view.longest_s)
        self._encoder = b""
        self._embeddings: dict[int, np.ndarray] = {}

    def fit(self, training: Recordings, checkpoint: Path) -> bytes:
        indices = excerpts.within(self.excerpts, training)
        embeddings, count = self._embedded(indices, checkpoint.with_name("embeddings.npz")), len(self.classes)
        heads = [self._head(embeddings, self.wanted[indices, :count].argmax(1), indices, self.classes)]
        for label, column in zip(self.presences, self.wanted[indices, count:].T, strict=True):
            known = np.isfinite(column)
            heads.append(self._head(embeddings[known], column[known].astype(int), indices[known], ["absence", label]))
        content = described(_with_heads(self._encoder, heads, embeddings[:1]), self.description)
        first, *others = (head.predict_proba(embeddings[:1]) for head in heads)
        expected = np.hstack([first, *(chances[:, 1:] for chances in others)])
        refuse_difference(content, self.seen(indices[0])[None], expected, tolerance=0.02)
        return content

    def _embedded(self, indices: np.ndarray, store: Path) -> np.ndarray:
        """Kept in ``store`` as they come, since they are nearly all of the work."""
        self._encoder = self._encoder or self._load_encoder()
        encoder = Model(described(self._encoder, self.description), str(self.plan.weights))
        if store.exists():
            with np.load(store) as saved:
                self._embeddings |= zip(saved["indices"].tolist(), saved["embeddings"], strict=True)
        missing = [index for index in indices if index not in self._embeddings]
        for done, index in enumerate(missing, 1):
            with loading(str(self.plan.weights)):
                self._embeddings[index] = encoder.run(self.seen(index)[None])[0]
            if done % 50 == 0 or done == len(missing):
                partial = store.with_suffix(".partial.npz")
                np.savez(partial, indices=list(self._embeddings), embeddings=list(self._embeddings.values()))
                partial.replace(store)
                self.plan.report(f"embedded {done} of {len(missing)} calls")
        return np.array([self._embeddings[index] for index in indices])

    def _load_encoder(self) -> bytes:
        """As ONNX, with the embedding of a whole excerpt as its only output."""
        weights, layers = str(self.plan.weights), self.settings["layers"]
        with loading(weights):
            if weights.lower().endswith(".onnx"):
                if layers:
                    raise SettingsError("layers applies only to an encoder from Hugging Face or a folder")
                model = onnx.load(weights, load_external_data=False)
            else:
                encoder = require("transformers", "papers").AutoModel.from_pretrained(
                    weights, use_safetensors=True, attn_implementation="eager"
                )
                encoder.encoder.layers = encoder.encoder.layers[: layers or None]
                example = np.random.default_rng(0).normal(size=(1, 4000)).astype(np.float32)
                model = onnx.load_from_string(exported(_Frames(encoder), example, {1: "samples"}, self.description))
        graph = model.graph
        if not graph.output or len(graph.output[0].type.tensor_type.shape.dim) != 3:
            raise ModelError(f"{weights}: is not an encoder of waveforms: it does not give (batch, frames, features)")
        _pool(graph, self.settings["spread"])
        return model.SerializeToString()

    def _head(self, embeddings: np.ndarray, answers: np.ndarray, indices: np.ndarray, names: list[str]) -> Any:
        counts = np.bincount(answers, minlength=len(names))
        if counts.min() < 3:
            raise FormatError(f"too few examples of {names[counts.argmin()]}: this head needs 3 besides those held out")
        head: Any = SVC(C=1, max_iter=10_000, class_weight="balanced")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of folds that lack a class, and of heads that stop short of converging
            if self.plan.search:
                folds = PredefinedSplit(self.inner_folds(indices, 3))
                search = GridSearchCV(
                    Pipeline([("head", head)]), _grid(head, self.plan.seed), scoring="balanced_accuracy", cv=folds
                )
                head = search.fit(embeddings, answers).best_estimator_["head"]
                self.plan.report(f"best head, at {search.best_score_:.3f}: {' '.join(repr(head).split())}")
            if not isinstance(head, SVC):
                return head
            head = CalibratedClassifierCV(head.set_params(class_weight=None), cv=3, ensemble=False)
            return head.fit(embeddings, answers, sample_weight=compute_sample_weight("balanced", answers))


def _grid(svc: SVC, seed: int) -> list[dict[str, list]]:
    forest = RandomForestClassifier(class_weight="balanced", random_state=seed)
    line = make_pipeline(StandardScaler(), LogisticRegression(class_weight="balanced", max_iter=1000))
    return [
        {"head": [svc], "head__C": [0.1, 1, 10, 100], "head__kernel": ["rbf", "linear"]},
        {"head": [line], "head__logisticregression__C": [0.01, 0.1, 1]},
        {"head": [forest], "head__max_depth": [5, 10]},
        {"head": [KNeighborsClassifier()], "head__n_neighbors": [3, 5, 9]},
    ]


class _Frames(nn.Module):
    def __init__(self, encoder: nn.Module) -> None:
        super().__init__()
        self.encoder = encoder

    def forward(self, samples: Tensor) -> torch.Tensor:
        return self.encoder(samples).last_hidden_state


def _pool(graph: onnx.GraphProto, spread: bool) -> None:
    def added(operator: str, *inputs: str, **attributes: Any) -> str:
        graph.node.append(helper.make_node(operator, inputs, [f"fastpam_{len(graph.node)}"], **attributes))
        return graph.node[-1].output[0]

    frames = added("Transpose", graph.output[0].name, perm=[0, 2, 1])
    pooled = added("GlobalAveragePool", frames)
    if spread:
        offsets = added("Sub", frames, pooled)
        variance = added("GlobalAveragePool", added("Mul", offsets, offsets))
        pooled = added("Concat", pooled, added("Sqrt", variance), axis=1)
    graph.node.append(helper.make_node("Flatten", [pooled], [_EMBEDDING]))
    _set_output(graph, _EMBEDDING)


def _set_output(graph: onnx.GraphProto, name: str) -> None:
    del graph.output[:]
    graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [None, None]))


def _with_heads(encoder: bytes, heads: list[Any], example: np.ndarray) -> bytes:
    """One graph that gives the first head's chances, and then each other head's chance of presence."""
    model, columns = onnx.load_from_string(encoder), []
    graph, versions = model.graph, {opset.domain: opset.version for opset in model.opset_import}
    for number, head in enumerate(heads):
        with warnings.catch_warnings(action="ignore", category=FutureWarning):  # skl2onnx's, not the user's
            converted = require("skl2onnx", "papers").to_onnx(
                head, example, options={"zipmap": False}, target_opset={"": versions[""], "ai.onnx.ml": 1}
            )
        part = onnx.compose.add_prefix(converted, f"head{number}_").graph
        graph.node.extend([helper.make_node("Identity", [_EMBEDDING], [part.input[0].name]), *part.node])
        graph.initializer.extend(part.initializer)
        columns.append(part.output[1].name)
        if number:
            graph.initializer.append(helper.make_tensor(f"second{number}", onnx.TensorProto.INT64, [1], [1]))
            graph.node.append(helper.make_node("Gather", [columns[-1], f"second{number}"], [f"heard{number}"], axis=1))
            columns[-1] = f"heard{number}"
    graph.node.append(helper.make_node("Concat", columns, ["chances"], axis=1))
    _set_output(graph, "chances")
    if "ai.onnx.ml" not in versions:
        model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 1))
    return model.SerializeToString()
