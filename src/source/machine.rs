//! Asks this machine's drivers about its GPUs and RAM. `hardware::detect` interprets the replies.

use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, io, thread};

use crate::error::{Result, usage};
use crate::units::Bytes;

/// `nvidia-smi` hangs for good when a GPU has dropped off the bus.
const TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Default)]
pub(crate) struct Probe {
    pub nvidia_smi: Option<NvidiaSmi>,
    pub cuda_visible_devices: Option<String>,
    /// Whether `CUDA_DEVICE_ORDER` makes CUDA number the GPUs as `nvidia-smi` does.
    pub cuda_uses_pci_order: bool,
    pub amd: Vec<AmdGpu>,
    /// A line each: the chip, the bytes of memory, macOS's version, and the wired limit in MiB.
    pub apple_sysctl: Option<String>,
    pub total_ram: Option<Bytes>,
    pub available_ram: Option<Bytes>,
}

#[derive(Debug)]
pub(crate) struct NvidiaSmi {
    /// A line for each GPU: name, total, used and free MiB, and perhaps compute capability.
    pub query: String,
    /// The output of `nvidia-smi -L`, which has the UUIDs and the MIG instances.
    pub list: String,
    /// The output with no arguments, which has each MIG instance's memory. Empty without MIG.
    pub table: String,
}

/// What one `/sys/class/drm/cardN/device` says.
#[derive(Debug, Default)]
pub(crate) struct AmdGpu {
    pub product_name: String,
    pub pci_id: String,
    pub vram: MemoryPool,
    /// The system RAM that the GPU may map.
    pub gtt: MemoryPool,
    /// The driver reports a northbridge voltage for APUs only.
    pub has_northbridge_sensor: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MemoryPool {
    pub total: Bytes,
    pub used: Bytes,
}

pub(crate) fn probe() -> Result<Probe> {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    let available = system.available_memory();
    let available =
        system.cgroup_limits().map_or(available, |limits| limits.total_memory.min(available));
    let known = |bytes: u64| (bytes > 0).then_some(Bytes::new(bytes));
    Ok(Probe {
        nvidia_smi: nvidia_smi()?,
        cuda_visible_devices: env::var("CUDA_VISIBLE_DEVICES").ok(),
        cuda_uses_pci_order: env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID"),
        amd: amd_gpus(Path::new("/sys/class/drm")),
        apple_sysctl: if cfg!(target_os = "macos") { apple_sysctl()? } else { None },
        total_ram: known(system.total_memory()),
        available_ram: known(available),
    })
}

fn nvidia_smi() -> Result<Option<NvidiaSmi>> {
    let run = |arguments: &[&str]| output_of("nvidia-smi", arguments, TIMEOUT);
    let query = |more: &str| {
        let fields = format!("--query-gpu=name,memory.total,memory.used,memory.free{more}");
        run(&[&fields, "--format=csv,noheader,nounits"])
    };
    let mut reply = query(",compute_cap")?;
    if reply.is_none() {
        // Driver 470 and older refuse the whole query over that field.
        reply = query("")?;
    }
    let Some(query) = reply else { return Ok(None) };
    let list = run(&["-L"])?.unwrap_or_default();
    let table = if list.contains("MIG") { run(&[])?.unwrap_or_default() } else { String::new() };
    Ok(Some(NvidiaSmi { query, list, table }))
}

fn apple_sysctl() -> Result<Option<String>> {
    // The wired limit comes last, because macOS 13 lacks it and then prints no line.
    let names =
        ["machdep.cpu.brand_string", "hw.memsize", "kern.osproductversion", "iogpu.wired_limit_mb"];
    output_of("/usr/sbin/sysctl", &[&["-in"], &names[..]].concat(), TIMEOUT)
}

/// What a program prints; `None` if it is not installed, or fails.
fn output_of(program: &str, arguments: &[&str], timeout: Duration) -> Result<Option<String>> {
    let mut command = Command::new(program);
    command.args(arguments).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let Ok(mut child) = command.spawn() else { return Ok(None) };
    let (stdout, (sender, receiver)) = (child.stdout.take(), mpsc::channel());
    thread::spawn(move || sender.send(stdout.and_then(|pipe| io::read_to_string(pipe).ok())));
    let Ok(output) = receiver.recv_timeout(timeout) else {
        // A process that is stuck in the driver does not die at once, so it is not waited for.
        child.kill().ok();
        return Err(usage!("--gpu auto: {program} did not answer within {timeout:?}")
            .with_hint("its driver may be stuck; name the GPU instead, such as --gpu rtx4090"));
    };
    Ok(if child.wait().is_ok_and(|status| status.success()) { output } else { None })
}

fn amd_gpus(drm: &Path) -> Vec<AmdGpu> {
    // Connectors (card1-DP-1) and render nodes lead to the same devices again.
    let is_gpu =
        |name: &String| name.strip_prefix("card").is_some_and(|n| n.parse::<u32>().is_ok());
    let entries = fs::read_dir(drm).into_iter().flatten().flatten();
    let mut names: Vec<_> =
        entries.filter_map(|entry| entry.file_name().into_string().ok()).filter(is_gpu).collect();
    names.sort();
    names.iter().filter_map(|name| amd_gpu(&drm.join(name).join("device"))).collect()
}

fn amd_gpu(device: &Path) -> Option<AmdGpu> {
    let read = |file: &str| Some(fs::read_to_string(device.join(file)).ok()?.trim().to_owned());
    let bytes = |file: String| read(&file)?.parse().ok().map(Bytes::new);
    let pool = |name: &str| {
        Some(MemoryPool {
            total: bytes(format!("mem_info_{name}_total"))?,
            used: bytes(format!("mem_info_{name}_used"))?,
        })
    };
    let mut sensors = fs::read_dir(device.join("hwmon")).into_iter().flatten().flatten();
    let is_northbridge = |sensor: fs::DirEntry| {
        fs::read_to_string(sensor.path().join("in1_label")).is_ok_and(|name| name.trim() == "vddnb")
    };
    Some(AmdGpu {
        product_name: read("product_name").unwrap_or_default(),
        pci_id: read("device").unwrap_or_default(),
        vram: pool("vram")?,
        gtt: pool("gtt").unwrap_or_default(),
        has_northbridge_sensor: sensors.any(is_northbridge),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn connectors_and_render_nodes_do_not_count_a_gpu_again() {
        let drm = tempfile::tempdir().unwrap();
        for name in ["card1", "card1-DP-1", "renderD128"] {
            let device = drm.path().join(name).join("device");
            fs::create_dir_all(device.join("hwmon/hwmon3")).unwrap();
            fs::write(device.join("mem_info_vram_total"), "25753026560\n").unwrap();
            fs::write(device.join("mem_info_vram_used"), "27955200\n").unwrap();
            fs::write(device.join("hwmon/hwmon3/in1_label"), "vddnb\n").unwrap();
        }
        let [gpu] = &amd_gpus(drm.path())[..] else { panic!("there is one GPU") };
        assert_eq!((gpu.vram.total.get(), gpu.has_northbridge_sensor), (25_753_026_560, true));
    }

    #[cfg(unix)]
    #[test]
    fn a_program_that_hangs_is_an_error_that_names_it() {
        let error = output_of("sleep", &["60"], Duration::from_millis(50)).unwrap_err();
        assert!(error.to_string().contains("sleep did not answer"));
    }
}
