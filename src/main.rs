//! The `vram-fit` command.

fn main() -> std::process::ExitCode {
    vram_fit::run_command_line()
}
