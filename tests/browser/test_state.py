"""The address, the order of replies, and what the page says when there is no answer."""

from driver import LLAMA_8B, LLAMA_70B, QWEN, UNLISTED, only_served, only_static
from playwright.sync_api import expect


def test_a_loaded_model_needs_no_more_requests(calculator, command_line, hub):
    report = command_line(QWEN, "--gpu", "5090", "--context", "24k", "--quant", "Q5_K_M", "--batch", "2")
    hub.say("log")
    calculator.open(model=QWEN, context="8K")
    assert hub.say("log") != []

    for _ in range(3):
        calculator.field("Context slider").press("ArrowRight")
    calculator.field("Quantization").select_option("Q5_K_M")
    calculator.enter("Users at once", "2")
    calculator.enter("GPU", "5090")
    calculator.shows(report)
    assert hub.say("log") == []


def test_a_drag_is_answered_as_it_goes_and_is_one_step_back(calculator, command_line):
    calculator.open(model=QWEN, context="8K")
    mouse, box = calculator.page.mouse, calculator.field("Context slider").bounding_box()
    middle = box["y"] + box["height"] / 2
    mouse.move(box["x"] + box["width"] / 2, middle)
    mouse.down()
    mouse.move(box["x"] + box["width"], middle, steps=12)
    calculator.shows(command_line(QWEN, "--gpu", "4090", "--context", "max"))
    mouse.up()
    assert calculator.state()["context"] == "40K"

    calculator.page.go_back()
    calculator.shows(command_line(QWEN, "--gpu", "4090", "--context", "8k"))
    expect(calculator.field("Context slider")).to_have_attribute("aria-valuetext", "8K tokens")


def test_a_link_holds_the_whole_state_and_back_undoes_each_change(calculator, command_line):
    calculator.open(model=QWEN, kv_type="q8_0")
    calculator.enter("Context", "20000")
    calculator.enter("Model", LLAMA_70B)
    calculator.settle()
    calculator.page.reload()
    settings = ["--gpu", "4090", "--kv-type", "q8_0"]
    calculator.shows(command_line(LLAMA_70B, *settings, "--context", "20000"))

    calculator.page.go_back()
    calculator.shows(command_line(QWEN, *settings, "--context", "20000"))
    expect(calculator.field("Model")).to_have_value(QWEN)
    calculator.page.go_back()
    calculator.shows(command_line(QWEN, *settings))


def test_a_slow_reply_neither_delays_nor_replaces_a_later_one(calculator, command_line, hub):
    report = command_line(QWEN, "--gpu", "4090")
    calculator.open()
    hub.say("stall")
    calculator.enter("Model", UNLISTED)
    expect(calculator.answer).to_contain_text(f"Reading {UNLISTED}")
    calculator.enter("Model", QWEN)
    calculator.shows(report)

    # The stall ends, the first model's headers are read, and its answer has time to arrive.
    while not any("/cdn/" + UNLISTED in request["path"] for request in hub.say("log")):
        calculator.page.wait_for_timeout(200)
    calculator.page.wait_for_timeout(2000)
    calculator.shows(report)


def test_a_missing_model_says_what_to_do(calculator):
    calculator.open(model="someone/nothing-like-it")
    calculator.fails("no such model.*spelling")


def test_a_rate_limit_says_so_and_can_be_tried_again(calculator, hub):
    hub.say("limit")
    calculator.open(model=UNLISTED)
    calculator.fails("rate.limit")
    hub.say("reset")
    calculator.button("Try again").click()
    expect(calculator.answer).to_contain_text("Model size")


def test_a_bad_option_in_a_link_is_named_and_can_be_reset(calculator):
    calculator.open(model=QWEN, contxt="8k")
    calculator.fails("contxt.*context")
    calculator.button("Reset the settings").click()
    expect(calculator.answer).to_contain_text("Model size")


@only_served
def test_a_gated_model_links_to_its_terms(calculator, hub):
    hub.say("gate")
    calculator.open(model=UNLISTED)
    calculator.fails("gated.*hf auth login")
    expect(calculator.answer.get_by_role("link").first).to_have_attribute("href", f"https://huggingface.co/{UNLISTED}")


@only_served
def test_a_server_that_has_stopped_is_named(calculator):
    calculator.open()
    calculator.page.context.set_offline(True)
    calculator.enter("Model", QWEN)
    calculator.fails("vram-fit serve")


@only_static
def test_offline_it_says_so_and_recovers(calculator):
    calculator.open()
    calculator.page.context.set_offline(True)
    calculator.enter("Model", UNLISTED)
    calculator.fails("You are offline")
    calculator.page.context.set_offline(False)
    calculator.button("Try again").click()
    expect(calculator.answer).to_contain_text("Model size")


@only_static
def test_a_token_goes_to_the_hub_and_nowhere_else(calculator, hub):
    page = calculator.page
    hub.say("gate")
    calculator.open(model=UNLISTED)
    calculator.fails("gated")
    expect(calculator.answer).not_to_contain_text("HF_TOKEN")
    hub.say("log")
    calculator.answer.get_by_role("button", name="Add a token").click()
    calculator.enter("Access token", hub.token)
    expect(calculator.answer).to_contain_text("Model size")

    sent = {(request["path"].startswith("/cdn/"), request["token"]) for request in hub.say("log")}
    assert sent == {(False, hub.token), (True, None)}
    assert hub.token not in "".join([page.url, page.content(), *calculator.requests])
    assert page.context.storage_state(indexed_db=True) == {"cookies": [], "origins": []}
    assert page.evaluate("sessionStorage.length") == 0

    page.reload()
    calculator.fails("gated")


def test_commands_are_for_the_browsers_shell(calculator):
    calculator.page.add_init_script("Object.defineProperty(navigator, 'userAgent', { value: 'Windows NT 10.0' })")
    calculator.open(model=LLAMA_8B, engine="ollama", context="16k")
    expect(calculator.page.locator("pre").first).to_contain_text("$env:OLLAMA_CONTEXT_LENGTH")
    calculator.open(model=LLAMA_8B, engine="ollama", context="16k", shell="posix")
    expect(calculator.page.locator("pre").first).to_contain_text("OLLAMA_CONTEXT_LENGTH=16384 ollama serve")
