//! The cards: the built-in ones, a user's own, and this machine's.

use crate::user::{User, list, text};
use crate::{GIB, LLAMA_8B};

fn capacity(user: &User, line: &str) -> u64 {
    user.fit(&format!("{line} {LLAMA_8B} --quant Q4_K_M --context 4k"))["devices"][0]["capacity_bytes"].as_u64().unwrap()
}

#[test]
fn the_list_can_be_searched() {
    let user = User::new();
    let found = user.json("gpus rtx 3090");
    assert_eq!(
        list(&found["gpus"]).iter().map(|card| text(&card["name"])).collect::<Vec<_>>(),
        ["RTX 3090", "RTX 3090 Ti"]
    );
    user.run("gpus intel").exits(0, &["Arc B580"]);
    user.run("gpus voodoo").exits(2, &["voodoo"]);
}

#[test]
fn a_users_file_adds_cards_and_overrides_known_ones_under_all_their_names() {
    let user = User::new();
    let own = include_str!("../../fixtures/stored/gpus-schema-1.toml");
    user.write("own.toml", format!("\u{feff}{}", own.replace('\n', "\r\n")));
    assert_eq!(capacity(&user, "--catalog own.toml --gpu modded"), 47 * GIB);
    assert_eq!(capacity(&user, "--catalog own.toml --gpu h100"), 70 * GIB);
    if cfg!(target_os = "linux") {
        user.write(".config/vram-fit/gpus.toml", own);
        assert_eq!(capacity(&user, "--gpu modded"), 47 * GIB);
    }
}

#[test]
fn a_faulty_file_is_refused_with_the_line_or_the_card() {
    let user = User::new();
    for (toml, words) in [
        ("schema = 2", "schema 2"),
        ("schema = 1\n[[gpu]]\nname = 'X1'\nmemory = 8", "line 4"),
        ("schema = 1\n[[gpu]]\nname = 'X1'\nmemory_gb = nan", "`X1`: memory_gb"),
    ] {
        user.write("own.toml", toml);
        user.run("gpus --catalog own.toml").exits(2, &["own.toml", words]);
    }
}

#[cfg(unix)]
#[test]
fn auto_asks_nvidia_smi_and_respects_what_is_in_use() {
    use std::os::unix::fs::PermissionsExt;
    let user = User::new();
    user.write(
        "bin/nvidia-smi",
        "#!/bin/sh\necho 'NVIDIA GeForce RTX 4090, 24564, 20000, 4077, 8.9'\n",
    );
    std::fs::set_permissions(user.path("bin/nvidia-smi"), std::fs::Permissions::from_mode(0o755))
        .unwrap();
    let fit = user.fit(&format!(
        "PATH={} {LLAMA_8B} --gpu auto --ram 64GB --quant Q4_K_M --context 4k",
        user.path("bin").display()
    ));
    assert_eq!((text(&fit["gpu"]), text(&fit["verdict"])), ("RTX 4090", "offload"));
    assert_eq!(fit["devices"][0]["reserved_bytes"], 20_000u64 << 20);
}
