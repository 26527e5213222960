import io
import json
import re

import numpy as np
import pytest
import soundfile
from fastapi.testclient import TestClient

import fastpam
from fastpam.errors import AudioError, FormatError
from fastpam.review.app import make_app
from fastpam.review.importing import import_labels

AREA = {"file_id": 1, "channel": 1, "start_s": 0.9, "end_s": 1.7, "low_hz": 4000, "high_hz": 20_000}
SIZE = {"columns": 200, "rows": 200, "frame_s": 0.01}


def listed(tab, **query):
    ids, after = [], {}
    while True:
        answer = tab.get("calls", size=2, **query, **after)
        ids += [call["id"] for call in answer["calls"]]
        if not answer["after"]:
            return ids
        after = answer["after"]


@pytest.mark.parametrize(
    ("query", "ids"),
    [
        ({}, [1, 2, 3, 4, 5, 6, 7, 8]),
        ({"order": "newest"}, [8, 7, 6, 5, 4, 3, 2, 1]),
        ({"order": "lowest"}, [2, 6, 5, 4, 3, 7, 8, 1]),
        ({"order": "highest", "state": "unreviewed"}, [1, 8, 3, 5, 6]),
        ({"order": "label"}, [7, 6, 1, 2, 3, 4, 5, 8]),
        ({"order": "state"}, [1, 3, 5, 6, 8, 4, 7, 2]),
        ({"label": "whistle", "min_score": 0.6, "max_score": 0.9}, [3, 4, 5]),
        ({"since": "2024-06-01T00:00:03", "until": "2024-06-01T00:00:09", "order": "lowest"}, [6, 5, 4, 3]),
        ({"file": "10z"}, [8]),
        ({"state": "rejected"}, [2]),
        ({"label": "' OR 1 --"}, []),
    ],
)
def test_filters_and_orders(tab, query, ids):
    tab.post("decide", 2, review="rejected")
    tab.post("decide", 4, review="accepted")
    tab.post("relabel", 7, label="buzz")
    assert listed(tab, **query) == ids
    counts = tab.get("counts", **query)
    assert counts.get(query.get("state"), sum(counts.values())) == len(ids)


def test_pages_of_equal_scores_and_a_random_order_miss_nothing(bay, tab):
    with fastpam.Survey(bay.path) as survey:
        survey.query("UPDATE detections SET score = iif(id % 2, 1, NULL), start_utc = NULL")
    assert listed(tab, order="lowest") == [1, 3, 5, 7, 2, 4, 6, 8] == listed(tab, order="highest")[::-1]
    shuffled = listed(tab, order="random")
    assert sorted(shuffled) == listed(tab) != shuffled


def test_the_spectrogram_lies_where_it_says(bay, tab):
    response = tab.client.get(
        "/secret/api/spectrogram", params=AREA | SIZE | {"file_id": 2, "start_s": -0.4, "end_s": 0.4}
    )
    columns, rows, start_s, end_s, low_hz, high_hz, *_ = json.loads(response.headers["x-picture"])
    peaks = np.frombuffer(response.content, np.uint8).reshape(rows, columns).argmax(axis=0)
    time_s = start_s + (np.arange(columns) + 0.5) * (end_s - start_s) / columns
    errors_hz = high_hz - (peaks + 0.5) * (high_hz - low_hz) / rows - bay.freq_hz(time_s + 0.3)
    assert np.abs(errors_hz[np.abs(time_s) < 0.28]).max() < 110 and abs(np.median(errors_hz)) < 20


def test_slowed_sound_is_longer_and_lower(tab):
    samples, rate = soundfile.read(io.BytesIO(tab.client.get("/secret/api/sound", params=AREA | {"slowed": 4}).content))
    assert len(samples) / rate == pytest.approx(3.2, abs=0.01) and 0.1 < np.abs(samples).max() <= 0.5
    assert np.abs(np.fft.rfft(samples)).argmax() * rate / len(samples) == pytest.approx(13_000 / 4, abs=30)


def test_only_the_page_itself_is_served(bay):
    client = TestClient(make_app(bay.path, "secret", "ana", ticket="once"), base_url="http://127.0.0.1:8000")
    assert client.get("/?token=secret").status_code == client.get("/secret/main.js").status_code == 200
    for path in ("/", "/?token=", "/?token=sécret", "/api/survey", "/wrong/api/survey", "/once/api/survey", "/main.js"):
        assert client.get(path).status_code == 403
    assert [client.get("/?token=once").status_code for _ in range(2)] == [200, 403]
    decision = {"calls": [[1, 0]], "review": "rejected"}
    for headers in ({"host": "other.example"}, {"origin": "http://127.0.0.1:9000"}, {"origin": "null"}):
        assert client.post("/secret/api/decide", json=decision, headers=headers).status_code == 403
    assert client.post("/secret/api/decide", content=b" " * 5_000_000).status_code == 413
    assert client.get("/secret/%2e%2e/app.py").status_code == 404
    assert len(bay.calls()) == 8


@pytest.mark.parametrize(
    "change",
    [{"file_id": "audio/a.wav"}, {"file_id": 9}, {"channel": 0}, {"channel": 2}, {"end_s": 1e6}, {"end_s": "nan"}],
)
def test_bad_requests_get_a_line(tab, change):
    for route in ("spectrogram", "sound", "nearby"):
        assert tab.get(route, **AREA | SIZE | {"slowed": 1} | change)["error"]


def test_missing_audio_says_how_to_point_to_it(bay, tab, serve):
    moved = bay.audio.rename(bay.folder / "moved")
    assert "fastpam relocate" in tab.get("spectrogram", **AREA | SIZE)["error"]
    assert tab.post("decide", 1, review="accepted")["calls"]
    _, address = serve(bay.path, "--audio", moved)
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=\w{32}", address)
    assert tab.client.get("/secret/api/spectrogram", params=AREA | SIZE).status_code == 200


def test_labels_from_elsewhere_are_reviewed_too(bay, open_tab):
    labels, path = bay.audio / bay.names[0].replace(".wav", ".txt"), bay.folder / "labels.db"
    labels.write_text("0.9\t1.7\twhistle\n4.0\t4.0\t\n")
    assert [import_labels(path, labels).added for _ in range(2)] == [2, 0]
    tab = open_tab(path)
    assert listed(tab, order="label") == [2, 1]
    (traced,) = tab.post("box", 1, **AREA, trace=True)["calls"]
    assert bay.error_hz(traced["contour"], 1.0) < 100 and traced["origin"] == labels.name
    assert import_labels(path, labels).added == 0
    assert fastpam.load(path).start_utc[1] == np.datetime64("2024-06-01T00:00:04")
    # A survey finds its own audio for labels that lie elsewhere.
    labels = labels.rename(bay.folder / labels.name)
    assert import_labels(bay.path, labels).added == 2 and set(bay.calls().file) == set(bay.names)
    with pytest.raises(AudioError, match="pass --audio"):
        import_labels(bay.folder / "new.db", labels)
    labels.write_text("50\t51\twhistle\n")
    with pytest.raises(FormatError, match="lie outside"):
        import_labels(bay.folder / "new.db", labels, bay.audio)
    assert not (bay.folder / "new.db").exists()
