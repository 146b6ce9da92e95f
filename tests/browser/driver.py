"""What the calculator's tests share: the page as a user drives it, and the test Hub's controls."""

import json
import re
from pathlib import Path
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

ROOT = Path(__file__).resolve().parents[2]
LLAMA_8B, LLAMA_70B, QWEN = "meta-llama/Llama-3.1-8B", "meta-llama/Llama-3.1-70B", "Qwen/Qwen3-32B"
UNLISTED = "someone/unlisted-8B"
COMPOSE = f"""services:
  llm:
    image: vllm/vllm-openai
    gpus: all
    command: {LLAMA_8B} --max-model-len 8192 --gpu-memory-utilization 0.8 --api-key madeUp
  second:
    image: vllm/vllm-openai
    gpus: all
    command: [{UNLISTED}, --max-model-len, "8192", --gpu-memory-utilization, "0.5"]
"""

only_static = pytest.mark.parametrize("calculator", ["static"], indirect=True)
only_served = pytest.mark.parametrize("calculator", ["served"], indirect=True)


class Hub:
    """tests/browser/hub.rs."""

    def __init__(self, process):
        self.process = process
        greeting = json.loads(process.stdout.readline())
        self.url, self.token, self.files = greeting["url"], greeting["token"], Path(greeting["files"])

    def say(self, word):
        print(word, file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


def figure(size):
    """Bytes as GiB, to three digits."""
    gib = size / 2**30
    return f"{gib:.2f}" if gib < 9.995 else f"{gib:.1f}" if gib < 99.95 else f"{gib:,.0f}"


def advised(report):
    """The set-up that a report's verdict is about: its choice, unless that is not what was asked for."""
    advice = report["advice"][0]
    if advice["runs_as_asked"]:
        return advice["choice"]
    usual = (it for it in report["estimates"] if (it["quant"], it["context"]) == (advice["quant"], advice["context"]))
    return {**next(usual), "fit": advice["fit"]}


class Calculator:
    def __init__(self, page, address, back_end):
        self.page, self.address, self.back_end = page, address, back_end
        self.answer, self.details = page.locator("#answer"), page.locator("#details")
        self.faults, self.requests = [], []
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(f"a script ran: {dialog.message}"))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, **state):
        options = {name.replace("_", "-"): value for name, value in state.items()}
        self.page.goto(f"{self.address}#{urlencode(options)}")
        self.settle()

    def settle(self):
        expect(self.page.locator("#workspace")).to_have_attribute("aria-busy", "false")
        expect(self.page.locator("[aria-busy=true]")).to_have_count(0)

    def state(self):
        return dict(parse_qsl(urlsplit(self.page.url).fragment))

    def field(self, label):
        return self.page.get_by_label(label, exact=True)

    def enter(self, label, text):
        self.field(label).fill(text)
        self.field(label).press("Enter")

    def button(self, name):
        return self.page.get_by_role("button", name=name)

    def tab(self, name):
        self.page.get_by_role("link", name=name, exact=True).click()
        self.settle()

    def chips(self):
        return self.page.get_by_role("group", name="Options in force").get_by_role("button")

    def command(self):
        return self.answer.locator("pre").first

    def copied(self, what="the command"):
        """Presses Copy as slowly as a person does, so that a redraw could come between down and up."""
        self.button(f"Copy {what}").click(delay=400)
        expect(self.button("Copied")).to_be_visible()
        return self.page.evaluate("navigator.clipboard.readText()")

    def drop(self, *paths):
        drag = {"x": 300, "y": 300, "data": {"items": [], "files": list(map(str, paths)), "dragOperationsMask": 1}}
        session = self.page.context.new_cdp_session(self.page)
        for step in ("dragEnter", "dragOver", "drop"):
            session.send("Input.dispatchDragEvent", {"type": step, **drag})

    def says(self, headline):
        for sentence in headline:
            expect(self.answer).to_contain_text(sentence)
        self.settle()

    def shows(self, report):
        """Checks the verdict, the total and the first GPU's bar against the command line's report."""
        self.says(report["headline"])
        estimate = advised(report)
        device = estimate["fit"]["need"] or estimate["fit"]["devices"][0]
        expect(self.answer.locator(".figures")).to_contain_text(f"{figure(estimate['weights_bytes'])} GiB")
        bar = self.answer.locator("figure").first
        expect(bar).to_contain_text(f"{figure(device['total_bytes'])} of {figure(device['capacity_bytes'])} GiB")
        expect(bar).to_contain_text(f"Weights {figure(device['weights_bytes'])}")
        expect(bar).to_contain_text(f"KV cache (context) {figure(device['cache_bytes'])}")

    def fails(self, pattern):
        expect(self.answer.locator(".failure")).to_contain_text(re.compile(pattern, re.IGNORECASE | re.DOTALL))
