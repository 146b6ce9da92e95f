#!/usr/bin/env python3
"""Use the HTML report in headless Chromium, and save screenshots of it.

    check.py VRAM_FIT FOLDER

Needs: pip install playwright, and chromium or google-chrome on PATH.
"""

import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page, expect, sync_playwright

MODEL = ["meta-llama/Llama-3.1-70B", "--offline"]
QUIET = [
    "--no-sandbox",
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
]
DESKTOP, PHONE = {"width": 1150, "height": 820}, {"width": 375, "height": 740}


class Reports:
    def __init__(self, binary: str, folder: Path, browser: Browser) -> None:
        self.binary, self.folder, self.browser = binary, folder, browser
        self.faults: list[str] = []

    def run(self, *words: str) -> str:
        return subprocess.run([self.binary, *words], check=True, capture_output=True, text=True).stdout

    def open(self, words: list[str], **options: Any) -> Page:
        path = (self.folder / "report.html").resolve()
        path.write_text(self.run(*words, "--format", "html"))
        page = self.browser.new_page(**({"viewport": DESKTOP} | options))
        page.on("pageerror", lambda error: self.faults.append(str(error)))
        page.on("dialog", lambda dialog: self.faults.append(f"a script ran: {dialog.message}"))
        page.on("request", lambda request: self.faults.extend([request.url] * (request.url != path.as_uri())))
        page.goto(path.as_uri())
        return page


def controls_show_the_figures_of_the_json(reports: Reports) -> None:
    page = reports.open(MODEL)
    for label, choice in [("Card", "RTX 5090"), ("Quantization", "Q8_0"), ("Context", "32K"), ("Units", "MiB")]:
        page.get_by_role("combobox", name=label).select_option(label=choice)
    asked = ["--gpu", "5090", "--quant", "Q8_0", "--context", "32k", "--format", "json"]
    estimate = json.loads(reports.run(*MODEL, *asked))["estimates"][0]
    panel = page.locator(".panel:visible")
    expect(panel).to_contain_text(f"{estimate['total_bytes'] / 2**20:,.0f} MiB")
    expect(panel).to_contain_text(estimate["fits"][0]["command"])
    expect(page.locator(".line.chosen:visible text")).to_have_text("Q8_0")
    expect(page.locator(".line:visible")).to_have_count(9)
    expect(page.locator(".capacity:visible")).to_have_count(4)


def the_keyboard_is_enough(reports: Reports) -> None:
    page = reports.open(MODEL)
    for key in ("Tab", "Tab", "ArrowUp"):
        page.keyboard.press(key)
    expect(page.locator(".panel:visible")).to_contain_text("Q8_0 at 32K")


def it_reads_without_scripts(reports: Reports) -> None:
    page = reports.open(MODEL, java_script_enabled=False)
    expect(page.locator("form")).to_be_hidden()
    expect(page.locator("svg:visible")).to_have_count(1)
    expect(page.locator(".panel:visible")).to_contain_text("Q6_K at 32K")
    expect(page.locator("table:visible").first).to_contain_text("IQ2_XXS")


def it_follows_the_theme_and_fits_a_phone(reports: Reports) -> None:
    backgrounds = set()
    for name, words, scheme, viewport in [
        ("light", MODEL, "light", DESKTOP),
        ("dark", [*MODEL, "--gpu", "2x4090"], "dark", DESKTOP),
        ("phone", MODEL, "light", PHONE),
        ("train", ["train", *MODEL, "--gpu", "h100"], "dark", PHONE),
        ("rules", ["rules", *MODEL], "light", PHONE),
    ]:
        page = reports.open(words, color_scheme=scheme, viewport=viewport)
        assert page.evaluate("document.documentElement.scrollWidth") <= viewport["width"], f"{name} scrolls sideways"
        backgrounds.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        page.screenshot(path=reports.folder / f"{name}.png")
    assert len(backgrounds) == 2, backgrounds


def a_repositorys_text_stays_text(reports: Reports) -> None:
    markup = "</p><img src=x onerror=alert(1)>"
    config = reports.folder / "config.json"
    config.write_text(json.dumps({"model_type": "llama", "layer_types": [markup]}))
    expect(reports.open([str(config)]).locator(".warning:visible").first).to_contain_text(markup)


def main() -> None:
    folder = Path(sys.argv[2])
    folder.mkdir(parents=True, exist_ok=True)
    with sync_playwright() as playwright:
        program = shutil.which("chromium") or shutil.which("google-chrome")
        reports = Reports(sys.argv[1], folder, playwright.chromium.launch(executable_path=program, args=QUIET))
        for check in (
            controls_show_the_figures_of_the_json,
            the_keyboard_is_enough,
            it_reads_without_scripts,
            it_follows_the_theme_and_fits_a_phone,
            a_repositorys_text_stays_text,
        ):
            check(reports)
            assert not reports.faults, reports.faults
            print(f"ok: {check.__name__}")


if __name__ == "__main__":
    main()
