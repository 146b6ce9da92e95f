"""Everyone can use the page, and nothing that it shows can run. Screenshots go to target/screenshots."""

import pytest
from driver import COMPOSE, LLAMA_8B, LLAMA_70B, QWEN, ROOT, only_static
from playwright.sync_api import expect

AXE = ROOT / "web/node_modules/axe-core/axe.min.js"
SCREENSHOTS = ROOT / "target/screenshots"
SCREENS = {
    "empty": {},
    "offload": {"model": LLAMA_70B},
    "mac": {"model": QWEN, "gpu": "Apple M3 Pro 36GB"},
    "failure": {"model": QWEN, "gpu": "rtx4099"},
    "train": {"view": "train", "model": LLAMA_8B},
    "recommend": {"view": "recommend", "limit": "3", "beside": "2x RTX 3090"},
    "hardware": {"view": "hardware", "model": QWEN},
    "plans": {"model": LLAMA_70B, "gpu": "H100", "batch": "32", "price": "2.5"},
    "explain": {"view": "explain", "command": "llama-server -hf someone/unlisted-GGUF:F16 -c 131072 -ngl 99"},
    "deployment": {"view": "explain", "command": COMPOSE, "gpu": "H100"},
    "rules": {"view": "rules", "model": LLAMA_8B},
}


def violations(page):
    # The page's policy forbids adding a script element, so axe is evaluated from outside.
    if not page.evaluate("'axe' in window"):
        page.evaluate(AXE.read_text())
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    return [(it["id"], node["html"], node["failureSummary"]) for it in found for node in it["nodes"]]


@pytest.mark.parametrize(
    ("calculator", "scheme", "width"),
    [("served", "light", 1280), ("served", "dark", 360), ("static", "dark", 1280), ("static", "light", 360)],
    indirect=["calculator"],
)
def test_every_screen_passes_axe_and_fits_its_width(calculator, scheme, width):
    page = calculator.page
    page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
    page.set_viewport_size({"width": width, "height": 800})
    for name, state in SCREENS.items():
        calculator.open(**state)
        expect(page.locator(".failure")).to_have_count(int(name == "failure"))
        page.screenshot(path=SCREENSHOTS / f"calculator-{name}-{scheme}-{width}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
        assert violations(page) == [], name
    paper = page.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(paper) > 128) == (scheme == "light")


@only_static
def test_open_lists_options_and_the_dialog_pass_axe(calculator):
    page = calculator.page
    calculator.open(model=QWEN)
    page.get_by_text("More options").click()
    page.get_by_text("Type dimensions").click()
    calculator.field("GPU").press("ArrowDown")
    expect(page.get_by_role("listbox")).to_be_visible()
    calculator.field("GPU").press("ArrowDown")
    assert violations(page) == []
    calculator.button("Add a token").click()
    assert violations(page) == []


def test_the_keyboard_is_enough_and_the_verdict_is_announced(calculator, command_line):
    page, keyboard = calculator.page, calculator.page.keyboard

    def tab_to(target):
        for _ in range(60):
            keyboard.press("Tab")
            if target.evaluate("element => element === document.activeElement"):
                return
        pytest.fail(f"Tab does not reach {target}")

    calculator.open()
    for label, text in [("Model", "Llama-3.1-405"), ("GPU", "mi300")]:
        tab_to(calculator.field(label))
        keyboard.type(text)
        expect(page.get_by_role("listbox")).to_be_visible()
        keyboard.press("ArrowDown")
        keyboard.press("Enter")
        calculator.settle()
    cell = calculator.button("Q8_0 at 4K")
    tab_to(cell)
    keyboard.press("Enter")

    report = command_line(calculator.state()["model"], "--gpu", "mi300x", "--quant", "Q8_0", "--context", "4k")
    expect(page.get_by_role("status")).to_have_text(" ".join(report["headline"]))
    expect(cell).to_be_focused()


def test_text_from_a_repository_or_a_link_stays_text(calculator):
    markup = "</p><img src=x onerror=alert(1)>"
    calculator.open(model="someone/markup")
    expect(calculator.answer).to_contain_text(markup)
    calculator.open(model=markup)
    expect(calculator.answer.locator(".failure")).to_contain_text("<img src=x")
    expect(calculator.page.locator("main img")).to_have_count(0)


def test_it_loads_nothing_from_elsewhere_and_its_policy_stops_inline_scripts(calculator, hub):
    calculator.open(model=QWEN)
    elsewhere = [url for url in calculator.requests if not url.startswith(calculator.address)]
    assert [url for url in elsewhere if not url.startswith(hub.url) and "/cdn/" not in url] == []

    has_run = calculator.page.evaluate("""() => {
        document.head.append(Object.assign(document.createElement("script"), {text: "window.hasRun = true"}));
        return window.hasRun === true;
    }""")
    assert not has_run
