//! `--shell`. `tests/launch/shells.py` runs the printed commands in the shells themselves.

use super::{explained, fit, user};
use crate::LLAMA_8B;
use crate::user::text;

#[test]
fn ollamas_variables_are_set_in_each_shells_own_way() {
    let user = user();
    for (shell, command) in [
        (
            "posix",
            "OLLAMA_CONTEXT_LENGTH=16384 ollama serve & sleep 3 && ollama run hf.co/a/model:Q8_0",
        ),
        (
            "powershell",
            "$env:OLLAMA_CONTEXT_LENGTH = '16384'; Start-Process ollama serve; Start-Sleep 3; ollama run hf.co/a/model:Q8_0",
        ),
        (
            "cmd",
            r#"set "OLLAMA_CONTEXT_LENGTH=16384" && start "" ollama serve && timeout /t 3 && ollama run hf.co/a/model:Q8_0"#,
        ),
    ] {
        assert_eq!(
            user.fit(&format!("a/model --engine ollama -g 4090 -c 16k --shell {shell}"))["command"],
            command
        );
    }
}

#[test]
fn a_printed_command_explains_to_the_same_figures_in_every_shell() {
    let user = user();
    for (model, gpu, options) in [
        ("a/model", "4090", "--engine ollama --kv-type q8_0 --ubatch 128 --gpu-layers 20"),
        ("a/model", "5090+3090", r"--override-tensor 'blk\.(1|2)\.ffn_.*=CPU'"),
        ("Qwen/Qwen3.5-27B", "h200", "--engine vllm -q bf16 --draft mtp"),
        (LLAMA_8B, "'M4 Max 128GB'", "--engine mlx -q 6bit"),
    ] {
        for shell in ["posix", "powershell", "cmd"] {
            let printed = user.fit(&format!("{model} -g {gpu} -c 16k {options} --shell {shell}"));
            let report = explained(&user, &format!("-g {gpu}"), text(&printed["command"]));
            assert_eq!(fit(&report)["devices"], printed["devices"], "{}", printed["command"]);
        }
    }
}

#[test]
fn a_correction_is_for_the_pasted_commands_shell_unless_another_is_named() {
    let user = user();
    let pasted = "$env:A = 'b'\r\n.\\llama-server.exe -hf a/model `\r\n -c 4096 --no-mmap";
    for (option, corrected) in [
        ("", r"$env:A = 'b'; .\llama-server.exe -hf a/model -c 4096 --load-mode none"),
        ("--shell cmd", r#"set "A=b" && .\llama-server.exe -hf a/model -c 4096 --load-mode none"#),
    ] {
        assert_eq!(
            explained(&user, &format!("-g 4090 {option}"), pasted)["corrected_command"],
            corrected
        );
    }
}
