"""Each job of the page gives the command line's figures."""

import re

import pytest
from driver import COMPOSE, LLAMA_8B, LLAMA_70B, QWEN, advised, figure, only_static
from playwright.sync_api import expect


def test_a_newcomer_searches_picks_a_gpu_and_copies_the_command(calculator, command_line):
    page = calculator.page
    calculator.open()
    expect(calculator.answer).to_contain_text("Pick a model")
    calculator.field("Model").press_sequentially("Qwen3-32")
    page.get_by_role("option").filter(has=page.get_by_text(QWEN, exact=True)).click()
    calculator.field("GPU").fill("3090")
    page.get_by_role("option", name="RTX 3090 Ti").click()

    report = command_line(QWEN, "--gpu", "3090ti")
    calculator.shows(report)
    assert calculator.copied() == advised(report)["fit"]["command"]


def test_a_pasted_address_needs_no_enter(calculator, command_line):
    calculator.open()
    calculator.page.evaluate("text => navigator.clipboard.writeText(text)", f"https://huggingface.co/{QWEN}/tree/main")
    calculator.field("Model").press("ControlOrMeta+v")
    calculator.shows(command_line(QWEN, "--gpu", "4090"))


def test_dimensions_can_be_typed(calculator, command_line):
    calculator.open()
    calculator.page.get_by_text("Type dimensions").click()
    calculator.enter("Parameters", "13B")
    calculator.enter("Layers", "40")
    calculator.shows(command_line("--params", "13B", "--layers", "40", "--gpu", "4090"))
    expect(calculator.answer.locator(".warning").first).to_contain_text("assumed")
    expect(calculator.answer.locator(".legend li", has_text="KV cache")).to_contain_text("assumed")


def test_a_rig_has_a_count_several_kinds_a_plain_size_or_a_macs_memory(calculator, command_line):
    calculator.open(model=LLAMA_70B)
    calculator.enter("GPU count", "2")
    calculator.shows(command_line(LLAMA_70B, "--gpu", "2x4090"))

    calculator.button("Add another kind").click()
    calculator.field("GPU 2").fill("12")
    calculator.page.get_by_role("option", name="Any GPU with 12 GB").click()
    calculator.shows(command_line(LLAMA_70B, "--gpu", "2x4090+12GB"))
    expect(calculator.answer.locator("figure")).to_have_count(3)

    calculator.button("Remove GPU 2").click()
    calculator.field("GPU").fill("m4 max")
    calculator.page.get_by_role("option", name="M4 Max 48GB").click()
    calculator.field("GPU memory").select_option("128")
    calculator.shows(command_line(LLAMA_70B, "--gpu", "M4 Max 128GB"))


def test_the_table_and_chart_have_every_quantization_and_a_click_picks_a_cell(calculator, command_line):
    calculator.open(model=LLAMA_70B)
    estimates = command_line(LLAMA_70B, "--gpu", "4090", "--context", "4k,8k,32k,128k")["estimates"]
    expect(calculator.details.locator(".cell")).to_have_text(
        [
            f"{it['quant']} at {it['context'] // 1024}K: {figure(it['total_bytes'])} {it['fits'][0]['verdict']}"
            for it in estimates
        ]
    )
    assert set(calculator.details.locator(".line text").all_text_contents()) == {it["quant"] for it in estimates}
    capacity = estimates[0]["fits"][0]["devices"][0]["capacity_bytes"]
    expect(calculator.details.locator(".limit")).to_contain_text(f"RTX 4090: {figure(capacity)} GiB")

    calculator.button("Q6_K at 32K").click()
    calculator.shows(command_line(LLAMA_70B, "--gpu", "4090", "--quant", "Q6_K", "--context", "32k"))
    expect(calculator.button("Q6_K at 32K")).to_have_attribute("aria-pressed", "true")


def test_what_does_not_run_as_asked_is_shown_beside_the_nearest_command(calculator, command_line):
    calculator.open(model=QWEN, context="128k")
    report = command_line(QWEN, "--gpu", "4090", "--context", "128k")
    calculator.shows(report)
    expect(calculator.answer).to_contain_text("as asked")
    expect(calculator.command()).to_have_text(report["advice"][0]["choice"]["fit"]["command"])


def test_every_way_out_applies_on_a_click(calculator, command_line):
    calculator.open(model=LLAMA_70B)
    ways = command_line(LLAMA_70B, "--gpu", "4090")["advice"][0]["alternatives"]
    assert len(ways) >= 2
    for way in ways:
        calculator.button(way["label"]).click()
        calculator.settle()
        expect(calculator.command()).to_have_text(way["fit"]["command"])
        calculator.page.go_back()


def test_an_engines_own_options_are_folded_away_and_go_with_it(calculator, command_line):
    calculator.open(model=QWEN, gpu="h100")
    expect(calculator.field("Micro-batch")).to_be_hidden()
    calculator.page.get_by_text("More options").click()
    expect(calculator.field("No CUDA graphs")).to_be_hidden()
    calculator.enter("Micro-batch", "2048")
    calculator.shows(command_line(QWEN, "--gpu", "h100", "--ubatch", "2048"))

    calculator.field("Engine").select_option("vllm")
    calculator.field("No CUDA graphs").check()
    calculator.field("Quantization").select_option("fp8")
    calculator.enter("Users at once", "4")
    calculator.shows(
        command_line(QWEN, "--gpu", "h100", "--engine", "vllm", "--enforce-eager", "--quant", "fp8", "--batch", "4")
    )
    expect(calculator.field("Micro-batch")).to_be_hidden()


@pytest.mark.parametrize("engine", ["ollama", "mlx", "sglang", "transformers"])
def test_the_other_engines_have_a_verdict_and_a_table(calculator, command_line, engine):
    gpu = "M4 Max 64GB" if engine == "mlx" else "h100"
    calculator.open(model=LLAMA_8B, gpu=gpu, engine=engine)
    calculator.shows(command_line(LLAMA_8B, "--gpu", gpu, "--engine", engine))
    expect(calculator.details.locator("table")).to_be_visible()


def test_a_gguf_repositorys_files_are_the_quantizations(calculator, command_line):
    calculator.open(model="someone/unlisted-GGUF")
    expect(calculator.field("Quantization").locator("option")).to_contain_text(["Automatic", "F16", "Q8_0"])
    calculator.field("Quantization").select_option("F16")
    calculator.shows(command_line("someone/unlisted-GGUF", "--gpu", "4090", "--quant", "F16"))


@only_static
@pytest.mark.parametrize("name", ["config.json", "m-Q8_0.gguf"])
def test_a_dropped_file_is_read_in_the_browser(calculator, command_line, hub, name):
    calculator.open()
    # The GGUF file is 8 GB of mostly nothing, which the browser could not hold.
    calculator.drop(hub.files / name)
    estimate = advised(command_line(str(hub.files / name), "--gpu", "4090"))
    expect(calculator.answer.locator("figure")).to_contain_text(f"{figure(estimate['total_bytes'])} of")
    assert hub.say("log") == []

    calculator.page.reload()
    calculator.fails("drop it on the page again")
    calculator.page.locator("input[accept]").set_input_files(hub.files / name)
    expect(calculator.answer.locator("figure")).to_contain_text(f"{figure(estimate['total_bytes'])} of")


def test_a_plan_for_many_users_applies_on_a_click(calculator, command_line):
    calculator.open(model=LLAMA_70B, gpu="h100", engine="vllm", batch="32")
    plans = command_line(LLAMA_70B, "--gpu", "h100", "--engine", "vllm", "--users", "32")["plans"]
    buttons = calculator.answer.locator(".card", has_text="Plans for 32 users").get_by_role("button")
    expect(buttons).to_contain_text([plan["label"] for plan in plans])
    buttons.first.click()
    expect(calculator.command()).to_have_text(plans[0]["fit"]["command"])


def test_fine_tuning(calculator, command_line):
    calculator.open(model=LLAMA_8B, context="32k")
    calculator.page.get_by_role("link", name="Fine-tune").click()
    report = command_line("train", LLAMA_8B, "--gpu", "4090")
    calculator.says(report["headline"])
    for estimate in report["estimates"]:
        expect(calculator.details).to_contain_text(f"{figure(estimate['fits'][0]['devices'][0]['total_bytes'])} of")

    expect(calculator.details.locator("pre")).to_have_text("\n".join(report["setups"][0]["code"]))

    calculator.details.locator(".way").last.click()
    calculator.settle()
    expect(calculator.details.locator(".badge")).to_have_text(["fits"])


def test_the_best_models_each_lead_to_their_own_answer(calculator, command_line):
    calculator.open(view="recommend", gpu="16GB")
    report = command_line("recommend", "--gpu", "16GB", "--offline")
    calculator.says(report["headline"])
    links = calculator.details.locator("h2 a")
    expect(links).to_have_text([model["name"] for model in report["models"]])

    links.first.click()
    expect(calculator.field("Model")).to_have_value(report["models"][0]["id"])
    expect(calculator.answer.locator(".figures")).to_contain_text(
        f"{figure(report['models'][0]['estimate']['weights_bytes'])} GiB"
    )


def test_the_best_models_of_two_rigs_stand_side_by_side(calculator, command_line):
    calculator.open(view="recommend", gpu="5090", limit="3")
    calculator.enter("Compare with", "2x3090")
    report = command_line("recommend", "--gpu", "5090", "--gpu", "2x3090", "--limit", "3", "--offline")
    calculator.says(report["headline"])
    for rig in report["rigs"]:
        links = calculator.page.get_by_role("region", name=f"Models for {rig['gpu']}").locator("h2 a")
        expect(links).to_have_text([model["name"] for model in rig["models"]])


def test_each_proposed_rig_leads_to_its_command(calculator, command_line):
    calculator.open(model=QWEN, gpu="3060")
    calculator.page.get_by_role("link", name="Hardware").click()
    calculator.enter("Fewest tokens a second", "30")
    report = command_line("hardware", QWEN, "--min-speed", "30")
    calculator.says(report["headline"])
    expect(calculator.field("GPU")).to_be_hidden()
    rigs = calculator.answer.locator(".way")
    expect(rigs.locator("b")).to_have_text([f"{rig['gpu']}: {rig['label']}" for rig in report["rigs"]])

    rigs.first.click()
    expect(calculator.field("GPU")).to_have_value(report["rigs"][0]["gpu"])
    expect(calculator.command()).to_have_text(report["rigs"][0]["fit"]["command"])


def test_the_figures_of_speed_are_those_of_the_headline(calculator, command_line):
    calculator.open(model=LLAMA_8B, gpu="h100", batch="32", price="2.5")
    report = command_line(LLAMA_8B, "--gpu", "h100", "--users", "32", "--price", "2.5")
    calculator.shows(report)
    said = re.findall(r"(?:about|together) (\d[\d.]*\d)", " ".join(report["headline"]))
    assert len(said) == 5
    for number in said:
        expect(calculator.answer.locator(".figures")).to_contain_text(f"~{number}")


def test_a_pasted_command_is_judged_and_corrected(calculator, command_line, hub):
    command = "llama-server -hf someone/unlisted-GGUF:F16 -c 131072 -ngl 99"
    calculator.open(view="explain")
    calculator.field("Command").fill(f"HF_TOKEN={hub.token} {command}")
    calculator.button("Check it").click()
    report = command_line("explain", "--gpu", "4090", pasted=[command])
    calculator.says(report["headline"])
    expect(calculator.command()).to_contain_text(report["corrected_command"].split("llama-server")[1])
    assert calculator.state()["command"] == f'HF_TOKEN="$HF_TOKEN" {command}'


def test_a_dropped_deployment_is_summed_and_stays_out_of_the_address(calculator, command_line):
    page, report = calculator.page, command_line("explain", "--gpu", "h100", pasted=[COMPOSE])
    calculator.open(view="explain", gpu="h100")
    drop = """text => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], "compose.yaml"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
    }"""
    # It is longer than an address may be.
    page.evaluate(drop, "\ufeff" + COMPOSE.replace("\n", "\r\n") + "# padding\n" * 9000)
    calculator.says(report["headline"])
    for server in report["rigs"][0]["gpus"][0]["servers"]:
        expect(calculator.answer.locator(".legend")).to_contain_text(f"{server['name']} {figure(server['bytes'])}")
    change = report["rigs"][0]["corrections"][0]["changes"][0]
    assert calculator.copied("change 1") == change["corrected"]
    assert "command" not in calculator.state() and "madeUp" not in calculator.answer.inner_html()

    with page.expect_file_chooser() as chooser:
        calculator.button("Open a deployment").click()
    one = COMPOSE.split("  second:")[0].encode("utf-16")
    chooser.value.set_files({"name": "compose.yaml", "mimeType": "text/yaml", "buffer": one})
    calculator.says(["llm (line 5) starts"])


def test_the_address_of_a_pasted_command_has_no_secret_and_gives_the_same_answer(calculator):
    command = "llama-server -hf someone/unlisted-GGUF:F16 -c 4096"
    calculator.open(view="explain")
    calculator.field("Command").fill(f"bash -c 'MY_SECRET=madeUp1 {command} --api-key \"made madeUp2\"'")
    calculator.button("Check it").click()
    expect(calculator.page).to_have_url(re.compile("API_KEY"))
    assert "madeUp" not in calculator.page.url
    assert "madeUp" not in calculator.page.locator("#views").inner_html()
    calculator.page.reload()
    expect(calculator.page.locator("#answer h2")).to_contain_text("This command starts")

    calculator.field("Command").fill(f"{command} --api-key 'madeUp")
    calculator.button("Check it").click()
    expect(calculator.page.locator("#answer")).to_contain_text("never closes")
    assert "madeUp" not in calculator.page.url


def test_the_rules_of_thumb_stand_beside_our_figure(calculator, command_line):
    calculator.open(view="rules", model=LLAMA_8B)
    rows = calculator.details.locator("figcaption").all_text_contents()
    for rule in command_line("rules", LLAMA_8B, "--gpu", "4090")["rules"]:
        assert f"{rule['rule']}{figure(rule['total_bytes'])} GiB" in rows
        assert f"vram-fit{figure(rule['own_bytes'])} GiB" in rows
