"""The calculator page in headless Chromium, once for each back end, against the test Hub.

.ci/web builds what this needs: the program, the test Hub, the static site and axe.
"""

import functools
import http.server
import json
import os
import re
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
from driver import ROOT, Calculator, Hub
from playwright.sync_api import expect, sync_playwright

BINARY = ROOT / "target/debug/vram-fit"
TEST_HUB = ROOT / "target/debug/examples/test-hub"
SITE = ROOT / "target/site"
QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]

expect.set_options(timeout=30_000)


class QuietHandler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_):
        """A line for each of the page's files would bury a failure."""


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture(scope="session")
def running_hub():
    with subprocess.Popen([TEST_HUB], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield Hub(process)


@pytest.fixture
def hub(running_hub):
    running_hub.say("reset")
    running_hub.say("log")
    return running_hub


def environment(hub, home):
    return {"HOME": str(home), "HF_ENDPOINT": hub.url, "PATH": os.defpath}


@pytest.fixture
def command_line(hub, tmp_path_factory):
    """Gives the JSON that the command prints, which is what the page has to show."""
    env = environment(hub, tmp_path_factory.mktemp("home"))

    def run(*words, pasted=()):
        done = subprocess.run(
            [BINARY, *words, "--format", "json", *pasted], env=env, capture_output=True, text=True, check=False
        )
        assert done.stdout, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def served(hub, tmp_path):
    """Its home folder is the test's `tmp_path`."""
    command = [BINARY, "serve", "--port", "0", "--no-open"]
    with subprocess.Popen(command, env=environment(hub, tmp_path), stdout=subprocess.PIPE, text=True) as server:
        yield re.search(r"http://[\d.:]+", server.stdout.readline())[0] + "/"
        server.kill()


@pytest.fixture(scope="session")
def static(running_hub, tmp_path_factory):
    """The built site, in a subfolder as on GitHub Pages, with the test Hub in place of the real one."""
    folder = tmp_path_factory.mktemp("pages")
    index = Path(shutil.copytree(SITE, folder / "vram-fit")) / "index.html"
    index.write_text(re.sub(r'data-hub="[^"]+"', f'data-hub="{running_hub.url}"', index.read_text()))
    handler = functools.partial(QuietHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/vram-fit/"
        server.shutdown()


@pytest.fixture(params=["served", "static"])
def calculator(request, browser, hub):
    context = browser.new_context(permissions=["clipboard-read", "clipboard-write"])
    calculator = Calculator(context.new_page(), request.getfixturevalue(request.param), request.param)
    yield calculator
    context.close()
    assert calculator.faults == []
