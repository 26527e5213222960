"""ONNX Runtime's CUDA provider, played by its CPU provider: the stand-in's card is host memory, so binding is real."""

import onnxruntime

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


class Binding(onnxruntime.IOBinding):
    def bind_input(self, name, device_type, *rest):
        assert device_type == "cuda"
        super().bind_input(name, "cpu", *rest)

    def bind_output(self, name, device_type, *rest):
        assert device_type == "cuda"
        super().bind_output(name, "cpu", *rest)


class Session(onnxruntime.InferenceSession):
    def __init__(self, content, options, providers, **others):
        self.cuda_options = dict(own for own in providers if own != CPU).get(CUDA)
        super().__init__(content, options, providers=[CPU], **others)

    def get_providers(self):
        return [CUDA, CPU] if self.cuda_options else [CPU]

    def io_binding(self):
        assert int(self.cuda_options["user_compute_stream"]), "the default stream will not do"
        return Binding(self)


def install(monkeypatch):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [CUDA, CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None, raising=False)
    monkeypatch.setattr(onnxruntime, "InferenceSession", Session)
