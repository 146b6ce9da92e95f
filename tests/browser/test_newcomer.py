"""What a newcomer does in the first minutes: half-typed names, quick clicks, Back, a phone, dropped files."""

import json
import re
import urllib.request

import pytest
from driver import COMPOSE, LLAMA_8B, LLAMA_70B, QWEN, UNLISTED, advised, figure, only_served, only_static
from playwright.sync_api import expect

PHONE = {"width": 375, "height": 700}
GGUF = "someone/unlisted-GGUF"


def test_a_need_that_is_not_met_goes_past_the_capacity_line_and_grows(calculator, command_line):
    needs = []
    for context in ("8k", "64k"):
        calculator.open(model=LLAMA_70B, quant="Q4_K_M", context=context)
        estimate = command_line(LLAMA_70B, "-g", "4090", "-q", "Q4_K_M", "-c", context)["estimates"][0]
        bar = calculator.answer.locator("figure")
        expect(bar).to_contain_text(f"needs {figure(estimate['total_bytes'])} of 23.5 GiB")
        line, whole = (bar.locator(part).bounding_box()["width"] for part in (".capacity", ".bar"))
        needs.append(whole / line)
        expect(calculator.answer.locator(".offload-note")).to_contain_text(figure(estimate["fits"][0]["host_bytes"]))
    assert 1.7 < needs[0] < needs[1]


def test_a_refusal_shows_its_need_and_no_zero(calculator, command_line):
    calculator.open(model=QWEN, engine="vllm", quant="bf16", context="8k", gpu="3x4090", tensor_parallel="3")
    estimate = command_line(QWEN, "-g", "3x4090", "--engine", "vllm", "-q", "bf16", "-c", "8k", "--tp", "3")
    assert estimate["estimates"][0]["fits"][0]["devices"][0]["total_bytes"] == 0
    expect(calculator.answer.locator("figure")).to_contain_text(figure(estimate["estimates"][0]["total_bytes"]))


def test_the_best_models_say_what_an_offload_takes(calculator, command_line):
    calculator.open(view="recommend", gpu="8GB", ram="64")
    fits = [
        it["estimate"]["fits"][0] for it in command_line("recommend", "-g", "8GB", "--ram", "64", "--offline")["models"]
    ]
    offloads = [
        f"{figure(fit['host_bytes'])} GiB of it stays in system RAM" for fit in fits if fit["verdict"] == "offload"
    ]
    assert offloads
    expect(calculator.details.locator(".offload-note")).to_contain_text(offloads)


@pytest.mark.parametrize(
    ("box", "text", "asked"), [("Model", QWEN, (QWEN, "4090")), ("GPU", "5090", (LLAMA_8B, "5090"))]
)
def test_what_a_click_pins_goes_with_the_model_or_the_gpu_and_what_was_typed_stays(
    calculator, command_line, box, text, asked
):
    calculator.open(model=LLAMA_8B, context="12k")
    calculator.button("F16 at 128K").click()
    expect(calculator.chips()).to_contain_text(["Context: 128K", "Engine: llama.cpp", "Quantization: F16"])
    calculator.page.reload()
    calculator.settle()
    calculator.enter(box, text)
    calculator.shows(command_line(asked[0], "-g", asked[1], "-c", "12k"))
    expect(calculator.chips()).to_have_text(["Remove Context: 12k"])
    calculator.chips().click()
    calculator.shows(command_line(asked[0], "-g", asked[1]))


def test_a_command_with_a_path_asks_for_its_model_which_does_not_outlive_it(calculator, command_line):
    local, other = "llama-server -m ./models/mine.gguf -c 4096", f"llama-server -hf {GGUF}:F16 -c 4096"
    calculator.open(view="explain", command=local)
    calculator.fails("which model")
    expect(calculator.answer).not_to_contain_text("--model")
    calculator.enter("The command's model", f"{GGUF}:Q8_0")
    calculator.says(command_line("explain", "-g", "4090", "--model", f"{GGUF}:Q8_0", pasted=[local])["headline"])
    expect(calculator.chips()).to_contain_text([f"{GGUF}:Q8_0"])

    calculator.field("Command").fill(other)
    calculator.button("Check it").click()
    calculator.says(command_line("explain", "-g", "4090", pasted=[other])["headline"])
    expect(calculator.chips()).to_have_count(0)


def test_copy_gives_the_command_for_what_was_just_typed(calculator, command_line):
    calculator.open(model=LLAMA_8B, context="8k")
    calculator.field("Context").fill("20000")
    assert calculator.copied() == advised(command_line(LLAMA_8B, "-g", "4090", "-c", "20000"))["fit"]["command"]


def test_copy_works_at_the_first_click_after_a_paste(calculator, command_line):
    command = f"llama-server -hf {GGUF}:F16 -c 131072 -ngl 99"
    calculator.open(view="explain")
    calculator.page.evaluate("text => navigator.clipboard.writeText(text)", command)
    calculator.field("Command").press("ControlOrMeta+v")
    assert (
        calculator.copied("correction 1")
        == command_line("explain", "-g", "4090", pasted=[command])["corrected_command"]
    )


def test_a_trainers_own_defaults_are_in_its_controls_and_can_be_turned_off(calculator, command_line):
    calculator.open(view="train", model=LLAMA_8B)
    for trainer, batch in [("trl", "8"), ("unsloth", "4")]:
        calculator.field("Trainer").select_option(trainer)
        expect(calculator.field("Batch size")).to_have_value(batch)
        expect(calculator.field("Gradient checkpointing")).to_be_checked()
    calculator.field("Gradient checkpointing").uncheck()
    calculator.says(
        command_line("train", LLAMA_8B, "-g", "4090", "--trainer", "unsloth", "--no-checkpointing")["headline"]
    )
    expect(calculator.field("Gradient checkpointing")).not_to_be_checked()


@only_served
@pytest.mark.parametrize("model", [UNLISTED, LLAMA_8B])
def test_a_login_after_the_start_opens_a_gated_model(calculator, hub, tmp_path, model):
    hub.say("gate")
    calculator.open(model=model)
    expect(calculator.answer).to_contain_text("hf auth login")
    expect(calculator.answer).not_to_contain_text(re.compile("--token|HF_TOKEN|folder"))
    (tmp_path / ".cache/huggingface").mkdir(parents=True)
    (tmp_path / ".cache/huggingface/token").write_text(hub.token)
    calculator.button("Try again").click()
    expect(calculator.answer).not_to_contain_text("gated")
    expect(calculator.answer).to_contain_text("Model size")


def test_an_error_advises_only_what_the_page_takes(calculator):
    calculator.open(model="./some/folder")
    calculator.fails("search for the model")
    calculator.open(model=QWEN, engine="vllm", kv_type="q4_0")
    calculator.fails("KV cache type.*Engine")
    expect(calculator.answer.locator(".failure")).not_to_contain_text("--")


@pytest.mark.parametrize("ending", ["Tab", "Enter", "a click"])
def test_half_a_name_becomes_the_highlighted_match(calculator, ending):
    calculator.open()
    for label, half, whole in [("Model", "unlisted-8", UNLISTED), ("GPU", "509", "RTX 5090")]:
        # No time is left for the suggestions to arrive.
        calculator.field(label).fill(half)
        if ending == "a click":
            calculator.page.locator("h1").click()
        else:
            calculator.field(label).press(ending)
        expect(calculator.field(label)).to_have_value(whole)
    expect(calculator.answer).to_contain_text("fits one RTX 5090")


def test_a_name_that_is_still_being_completed_stays_with_its_own_tab(calculator, command_line):
    command = f"vllm serve {QWEN} --max-model-len 8192"
    calculator.open(view="explain", command=command)
    calculator.tab("Run")
    calculator.field("Model").fill("unlisted-8")
    calculator.tab("Command")
    calculator.says(command_line("explain", "-g", "4090", pasted=[command])["headline"])
    calculator.tab("Run")
    expect(calculator.field("Model")).to_have_value(UNLISTED)


def test_a_chosen_quantization_keeps_its_engine_on_another_gpu(calculator, command_line):
    calculator.open(model=QWEN, engine="llama.cpp", pinned="engine=vllm")
    calculator.field("Quantization").select_option("Q3_K_M")
    calculator.enter("GPU", "5090")
    calculator.shows(command_line(QWEN, "-g", "5090", "-q", "Q3_K_M"))


def test_did_you_mean_is_a_button(calculator, command_line):
    calculator.open(model="Qwen/Qwen3-32b-")
    calculator.button(f"Did you mean {QWEN}?").click()
    calculator.shows(command_line(QWEN, "-g", "4090"))


def test_with_searches_stalled_presets_are_suggested_and_a_loaded_model_still_answers(calculator, command_line, hub):
    report = command_line(LLAMA_8B, "-g", "4090", "-c", "12k")
    calculator.open(model=LLAMA_8B)
    hub.say("stall-lists")
    # Each letter starts a search, and there are more of them than a browser has connections.
    calculator.field("Model").fill("")
    calculator.field("Model").press_sequentially("Qwen3-32B", delay=200)
    expect(calculator.page.get_by_role("option").first).to_have_text(QWEN)
    for _ in range(2):
        calculator.field("Model").press("Escape")
    calculator.enter("Context", "12k")
    calculator.shows(report)


@only_served
def test_a_search_is_cancelled_by_the_next(calculator, hub):
    failed = []
    calculator.page.on("requestfailed", lambda request: failed.append(request.url))
    calculator.open()
    hub.say("stall-lists")
    calculator.field("Model").press_sequentially("Qwen", delay=400)
    assert failed and all("api/search" in url for url in failed)


@pytest.mark.parametrize("count", ["0", "-1", "1.5", "", "99999"])
def test_a_bad_count_stays_out_of_the_gpus_name(calculator, count):
    calculator.open(model=LLAMA_8B, gpu="2x RTX 3090")
    calculator.enter("GPU count", count)
    calculator.page.locator("h1").click()
    expect(calculator.field("GPU count")).to_have_value("2")
    assert calculator.state()["gpu"] == "2x RTX 3090"


@pytest.mark.parametrize(
    ("tab", "box"), [("Command", "Command"), ("Hardware", "Fewest tokens a second"), ("Rules", "Model")]
)
def test_back_while_typing_leaves_the_tab_before_as_it_was(calculator, command_line, tab, box):
    calculator.open(model=QWEN)
    calculator.tab(tab)
    calculator.field(box).press_sequentially("12")
    calculator.page.go_back()
    calculator.page.wait_for_timeout(500)
    calculator.shows(command_line(QWEN, "-g", "4090"))
    expect(calculator.field("Model")).to_have_value(QWEN)
    assert calculator.state() == {"model": QWEN}


def test_a_pasted_file_and_the_model_each_survive_the_others_tab(calculator, command_line):
    headline = command_line("explain", "-g", "h100", pasted=[COMPOSE])["headline"]
    calculator.open(model=QWEN, gpu="h100")
    calculator.tab("Command")
    calculator.field("Command").fill(COMPOSE)
    calculator.button("Check it").click()
    calculator.says(headline)
    calculator.tab("Run")
    calculator.shows(command_line(QWEN, "-g", "h100"))
    calculator.page.go_back()
    calculator.says(headline)
    calculator.tab("Run")
    calculator.tab("Command")
    calculator.says(headline)
    assert "madeUp" not in calculator.page.evaluate("JSON.stringify([history.state, location.href])")


def test_on_a_phone_the_ways_come_before_the_settings_and_a_tap_shows_its_verdict(calculator):
    calculator.page.set_viewport_size(PHONE)
    calculator.open(model=LLAMA_70B)
    way = calculator.answer.locator(".way").last
    assert way.bounding_box()["y"] < calculator.field("Context").bounding_box()["y"]
    for target in (way, calculator.button("Q8_0 at 4K")):
        target.evaluate("it => it.scrollIntoView()")
        expect(calculator.answer.locator(".headline h2")).not_to_be_in_viewport()
        target.click()
        expect(calculator.answer.locator(".headline h2")).to_be_in_viewport(ratio=1)


def test_only_the_controls_that_apply_are_shown(calculator):
    controls = ["macOS version", "Installed RAM", "Share of each GPU", "Tensor-parallel GPUs", "Micro-batch"]
    for state, shown in [
        ({"gpu": "4090"}, ["Installed RAM", "Micro-batch"]),
        ({"gpu": "2x4090"}, ["Installed RAM", "Share of each GPU", "Micro-batch"]),
        ({"gpu": "2x4090", "engine": "vllm"}, ["Installed RAM", "Tensor-parallel GPUs"]),
        ({"gpu": "M4 Max 64GB", "engine": "mlx"}, ["macOS version"]),
    ]:
        calculator.open(model=LLAMA_8B, **state)
        calculator.page.locator(".more").evaluate("it => it.open = true")
        assert [it for it in controls if calculator.field(it).is_visible()] == shown, state
        assert ("MLX" in calculator.field("Engine").inner_text()) == ("M4" in state["gpu"])


@only_served
def test_every_option_has_a_control_that_is_labelled_in_words(calculator):
    with urllib.request.urlopen(f"{calculator.address}api/options") as reply:
        commands = json.load(reply)["commands"]
    # These have a box of their own, mean nothing for one model, or are other names for an option.
    without = {
        "gpu",
        "together",
        "fit-ctx",
        "no-checkpointing",
        "bf16",
        "fp16",
        "use-peft",
        "load-in-4bit",
        "full-finetuning",
    }
    for view in ("estimate", "recommend", "hardware", "train", "explain", "rules"):
        calculator.open(view=view)
        labels = calculator.page.locator("label[for^=option-]").evaluate_all(
            "all => all.map(it => [it.htmlFor, it.textContent])"
        )
        names = {option["name"] for group in commands[view] for option in group["options"]}
        missing = names - {id.removeprefix("option-") for id, _ in labels}
        assert {name.removeprefix("no-") for name in missing - without} <= without, view
        assert [text for _, text in labels if "--" in text] == []


@only_static
def test_a_model_is_read_again_from_a_host_whose_304_hides_the_range(calculator):
    for _ in range(2):
        calculator.open(model=UNLISTED)
        expect(calculator.answer).to_contain_text("Model size")
        calculator.page.goto("about:blank")


@only_static
def test_several_files_or_their_folder_are_one_model_and_a_lone_shard_is_none(calculator, command_line, hub):
    folder = hub.files / "Llama"
    report = command_line(str(folder), "-g", "h100", "--engine", "vllm")
    for dropped, name in [(sorted(folder.iterdir()), "."), ([folder], "./Llama")]:
        calculator.open(gpu="h100", engine="vllm")
        calculator.drop(*dropped)
        expect(calculator.command()).to_have_text(advised(report)["fit"]["command"].replace(str(folder), name))
        expect(calculator.answer.locator(".figures")).to_contain_text(figure(advised(report)["weights_bytes"]))

    calculator.drop(min(folder.glob("*.safetensors")))
    calculator.fails("00002-of-00002.*missing.*whole folder")

    calculator.drop(*folder.glob("*.safetensors"))
    calculator.fails("config.json.*not among")


@only_static
def test_the_file_that_a_command_names_can_be_dropped(calculator, hub):
    calculator.open(view="explain", command="llama-server -m ./m-Q8_0.gguf -c 12288")
    calculator.drop(hub.files / "m-Q8_0.gguf")
    expect(calculator.answer).to_contain_text(re.compile("This command starts.*Q8_0 at 12K", re.DOTALL))
