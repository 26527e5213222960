"""The real page in Chromium, against the real command."""

import json

import numpy as np
import pytest

import fastpam

_OWN = "http://127.0.0.1:"


class Reviewer:
    def __init__(self, page, address):
        self.page, self.faults = page, []
        page.set_default_timeout(90_000)  # kernels may have to compile
        page.on("pageerror", lambda error: self.faults.append(error.stack))
        page.on("request", lambda request: request.url.startswith(_OWN) or self.faults.append(request.url))
        self.open(address)

    def open(self, address):
        self.token = address.partition("?token=")[2]
        self.page.goto(address)
        self.page.wait_for_selector(".tile[data-drawn]")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
        self.page.wait_for_selector("body[aria-busy=false]")
        self.page.evaluate("new Promise(requestAnimationFrame)")

    def states(self):
        return [tile.get_attribute("class").split()[1] for tile in self.page.locator(".tile").all()]

    def point_at(self, time_s, freq_hz):
        script = """async ([token, time, freq]) => {
            const { canvas, currentScales, load } = await import(`/${token}/view.js`);
            await load();
            const { left, top } = canvas.getBoundingClientRect(), to = currentScales();
            return [left + to.x(time), top + to.y(freq)];
        }"""
        self.page.mouse.move(*self.page.evaluate(script, [self.token, time_s, freq_hz]), steps=2)

    def click(self, *points):
        for point in points:
            self.drag(point)

    def drag(self, first, *others):
        self.point_at(*first)
        self.page.mouse.down()
        for point in others:
            self.point_at(*point)
        self.page.mouse.up()
        self.press()


@pytest.fixture
def visit(browser):
    context, reviewers = browser.new_context(viewport={"width": 1100, "height": 680}), []
    yield lambda address: reviewers.append(Reviewer(context.new_page(), address)) or reviewers[-1]
    context.close()
    assert not [fault for reviewer in reviewers for fault in reviewer.faults]


def test_review_correct_undo_kill_reopen_export(bay, serve, visit, cli):
    server, address = serve(bay.path)
    ana = visit(address)
    ana.press("a", "r", "r")
    assert ana.states()[:4] == ["accepted", "rejected", "rejected", "unreviewed"]
    ana.press("z")
    assert ana.states()[2] == "unreviewed"
    ana.press("Enter")
    ana.point_at(3.0, 20_000)
    ana.press("j", "a", "c")
    ana.click((5.0, 8100), (5.35, 12_900), (5.6, 11_000))
    ana.press("Enter", "PageDown", "b")
    ana.drag((6.4, 7000), (7.2, 14_000))
    ana.press("a", "r")
    server.kill()
    server.wait()
    ana.press("r")
    assert ana.page.inner_text("#saved") == "Not saved" and "unreviewed" in ana.page.inner_text("#details")

    ana.open(serve(bay.path)[1])
    assert ana.states() == ["unreviewed"] * 2
    ana.press("z")
    assert len(bay.calls(labels="echolocation")) == 1
    ana.press("Shift+Z", "Shift+A")
    assert ana.states() == ["accepted"] * 2
    exported = [json.loads(line) for line in cli("export", bay.path, "--format", "jsonl").stdout.splitlines()]
    assert {(call["label"], call["review"], call["reviewer"]) for call in exported} == {("whistle", "accepted", "ana")}
    for call, start_s in zip(exported, (1, 3.5, 5, 6.5, 9.7, 3), strict=True):
        assert bay.error_hz(np.transpose(list(call["contour"].values())), start_s) < 100


def test_handles_text_sound_and_a_second_tab(bay, serve, visit):
    markup = "<img src=x onerror=alert(1)>"
    with fastpam.Survey(bay.path) as survey:
        survey.query("UPDATE files SET name = ? || name", (markup,))
    _, address = serve(bay.path)
    other, ana = visit(address), visit(address)
    other.page.evaluate("addEventListener('focus', (event) => event.stopImmediatePropagation(), true)")
    ana.press("Enter")
    ana.drag((1.0, 8000), (1.0, 9000))
    assert bay.calls().contour(0)[1][[0, 60]] == pytest.approx([9000, bay.freq_hz(0.3)], abs=60)
    ana.drag(bay.contour(1)[-1], (1.5, 12_000))
    assert bay.calls().end_s[0] == pytest.approx(1.5, abs=0.01)
    ana.point_at(1.25, 5000)
    ana.press("s")
    assert bay.calls().end_s[:2] == pytest.approx([1.25, 1.5], abs=0.01)

    ana.press("l")
    ana.page.keyboard.type(markup)
    ana.press("Enter")
    ana.press("o")
    ana.page.keyboard.type(f"a {markup}")
    ana.press("Enter")
    assert (bay.calls().label[0], bay.calls().extra["note"][0]) == (markup, f"a {markup}")
    assert ana.page.inner_text("#details").count(markup) == 2 and not ana.page.locator("img").count()

    other.press("r")
    assert "changed elsewhere" in other.page.inner_text("#toast") and other.states()[0] == "accepted"
    ana.page.select_option("[name=label]", "echolocation")
    ana.press()
    ana.drag((8.6, 10_000), (8.8, 10_000))
    ana.press("3", "m")
    (box,) = [recording.labels[-1] for recording in fastpam.labels.load_data(bay.path)]
    assert (box.label[0], box.end_s[0]) == ("pulsed_call", pytest.approx(8.8, abs=0.01))
    ana.page.select_option("[name=slowed]", "8")
    ana.press(" ")
    ana.page.wait_for_selector("#toast:text('Playing at 1/8 speed')")
