//! The flags of `docker run` and `docker exec`.

use super::edit::Edit;
use crate::caveat::Caveat;
use crate::deployment;
use crate::engine::ShellCommand;
use crate::shell::{Variable, Word};
use crate::text::{Pattern, contains_any, pattern};

pub(super) const ANY_ADDRESS: &str = "0.0.0.0";
pub(super) const TOOLS: [&str; 3] = ["docker", "podman", "nerdctl"];
/// The long flags of `docker run` that take no value. All others take one.
const SWITCHES: &str = "rm detach interactive tty init privileged read-only publish-all quiet \
    no-healthcheck oom-kill-disable replace sig-proxy service-ports no-deps use-api-socket";
/// Those others, from the help of Docker 29.5, and last the ones that it takes and does not list.
const DOCKER_FLAGS: &str = "\
    add-host annotation attach blkio-weight blkio-weight-device cap-add cap-drop cgroup-parent \
    cgroupns cidfile cpu-count cpu-percent cpu-period cpu-quota cpu-rt-period cpu-rt-runtime \
    cpu-shares cpus cpuset-cpus cpuset-mems detach-keys device device-cgroup-rule \
    device-read-bps device-read-iops device-write-bps device-write-iops dns dns-option \
    dns-search domainname entrypoint env env-file expose gpus group-add health-cmd \
    health-interval health-retries health-start-interval health-start-period health-timeout \
    hostname io-maxbandwidth io-maxiops ip ip6 ipc isolation label label-file link link-local-ip \
    log-driver log-opt mac-address memory memory-reservation memory-swap memory-swappiness mount \
    name network network-alias oom-score-adj pid pids-limit platform publish pull restart \
    runtime security-opt shm-size stop-signal stop-timeout storage-opt sysctl tmpfs ulimit user \
    userns uts volume volume-driver volumes-from workdir net net-alias dns-opt kernel-memory \
    disable-content-trust";
/// Its short flags that take a value.
const VALUE_LETTERS: &str = "acehlmpuvw";
/// What the name of a `--device` or a `--runtime` has, if it brings a GPU.
const GPU_MAKERS: [&str; 7] =
    ["nvidia", "amd", "rocm", "intel", "/dev/kfd", "/dev/dri", "/dev/dxg"];

#[derive(Clone, Debug, Default)]
pub(super) struct Container {
    pub tool: String,
    /// How many `bash -c` it is inside.
    pub depth: usize,
    /// The index of the word after `run` or `exec`.
    pub flags_at: usize,
    /// The index of the image, or of the running container's name.
    pub image_at: usize,
    /// `None` for a container that is running already, or is a Compose file's service.
    pub image: Option<String>,
    pub variables: Vec<Variable>,
    /// It is empty if the image's own is switched off.
    pub entrypoint: Option<String>,
    pub gpus: Option<GpusFlag>,
    /// The flags that Docker stops at, and what mends those that can be.
    pub faults: Vec<Caveat>,
    pub mends: Vec<Edit>,
    /// Nothing gives it a GPU.
    pub lacks_gpus: bool,
    /// Those of `--device nvidia.com/gpu=N`.
    pub named_gpus: Vec<String>,
    pub name: Option<String>,
    pub is_detached: bool,
    pub is_on_host_network: bool,
    /// The addresses and ports of the host that it takes.
    pub published: Vec<(String, u16)>,
    pub working_folder: Option<String>,
    /// Paths of the host, and where each is mounted.
    pub mounts: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
pub(super) struct GpusFlag {
    /// `all`, a count, or `device=` and a list.
    pub value: String,
    at: usize,
    word: Word,
}

impl GpusFlag {
    pub(super) fn count(&self) -> Option<usize> {
        self.value.trim_start_matches("count=").parse().ok()
    }

    pub(super) fn set_to(&self, value: &str) -> Edit {
        let flag = if self.word.text.starts_with("--") { "--gpus=" } else { "" };
        Edit::ContainerWord {
            at: self.at,
            from: self.word.clone(),
            to: Word::new(value).after(flag),
        }
    }
}

impl Container {
    /// The flag that a long one was meant to be. Podman and Compose have further ones.
    fn check_flag<'f>(&mut self, flag: &'f str, word: &Word, at: usize) -> &'f str {
        let known = || DOCKER_FLAGS.split(' ').chain(SWITCHES.split(' '));
        if !word.text.starts_with("--") || known().any(|it| it == flag) {
            return flag;
        }
        let meant = known().find(|it| flag.len() < 30 && strsim::osa_distance(it, flag) == 1);
        let why = meant
            .map_or("an engine's own flags follow the image".into(), |it| format!("write --{it}"));
        self.refuse(format!("--{flag}"), format!("it has no such flag; {why}"));
        let mended = meant.map(|it| word.from(2 + flag.len()).after(&format!("--{it}")));
        self.mends.extend(mended.map(|to| Edit::ContainerWord { at, from: word.clone(), to }));
        meant.unwrap_or(flag)
    }

    /// Notes that the words after the image, which are meant to run, go to the image's own entry point.
    pub(super) fn note_entry_point(&mut self) {
        let (engine, why) = (
            "the container".into(),
            "the image's own entry point takes the shell for its arguments".into(),
        );
        self.faults.push(Caveat::RefusedFlag { engine, written: "-c".into(), why });
        self.mends.push(Edit::ContainerFlags(vec![Word::new("--entrypoint"), Word::new("")]));
    }

    /// Its mends, and what gives `--gpus` this value.
    pub(super) fn granting(&self, value: &str) -> Vec<Edit> {
        let grant = match &self.gpus {
            Some(flag) => flag.set_to(value),
            None => Edit::container_flags(&format!("--gpus {value}")),
        };
        [&self.mends[..], &[grant]].concat()
    }

    /// Where a path of the container's is on the host, if it is mounted from there.
    pub(super) fn on_host(&self, path: &str) -> Option<String> {
        deployment::on_host(&self.mounts, path)
    }

    fn refuse(&mut self, written: String, why: String) {
        self.faults.push(Caveat::RefusedFlag { engine: "Docker".into(), written, why });
    }

    /// `words[at]` is the tool.
    pub(super) fn read(words: &[Word], at: usize, outside: &ShellCommand) -> Option<Self> {
        let mut rest = words.iter().enumerate().skip(at + 1);
        let (verb_at, verb) =
            rest.find(|(_, it)| !["container", "compose"].contains(&&*it.text))?;
        if verb.text != "run" && verb.text != "exec" {
            return None;
        }
        let is_new = verb.text == "run" && words[verb_at - 1].text != "compose";
        let is_docker = words[at].text.contains("docker");
        let mut container = Self {
            tool: words[at].text.clone(),
            flags_at: verb_at + 1,
            lacks_gpus: is_new,
            ..Self::default()
        };
        loop {
            let (index, word) = rest.next()?;
            let Some(letters) = word.text.strip_prefix('-') else {
                // A variable before the image most likely holds flags, as `$GPU_FLAGS` does.
                if word.has_expansion()
                    && words.get(index + 1).is_some_and(|it| {
                        it.text.contains('/') && !it.text.starts_with(['-', '/', '.'])
                    })
                {
                    container.lacks_gpus = false;
                    continue;
                }
                return Some(Self {
                    image_at: index,
                    image: is_new.then(|| word.text.clone()),
                    ..container
                });
            };
            let is_short_switch = |it: char| {
                letters
                    .chars()
                    .take_while(|&c| c != '-' && !VALUE_LETTERS.contains(c))
                    .any(|c| c == it)
            };
            container.is_detached |= letters == "-detach" || is_short_switch('d');
            let (flag, attached) = match letters.strip_prefix('-') {
                Some(long) if SWITCHES.split(' ').any(|it| it == long) => continue,
                Some(long) => long.split_once('=').map_or((long, None), |it| (it.0, Some(it.1))),
                None => match letters.find(|letter| VALUE_LETTERS.contains(letter)) {
                    Some(at) => (
                        &letters[at..=at],
                        Some(letters[at + 1..].trim_start_matches('=')).filter(|it| !it.is_empty()),
                    ),
                    None => continue,
                },
            };
            let flag =
                if is_new && is_docker { container.check_flag(flag, word, index) } else { flag };
            let (index, value) = match attached {
                Some(text) => (index, word.from(word.text.len() - text.len())),
                None => rest.next().map(|(index, value)| (index, value.clone()))?,
            };
            match flag {
                "e" | "env" => {
                    let passed_on =
                        || Some((value.text.clone(), outside.variable(&value.text)?.clone()));
                    container.variables.extend(value.assignment().or_else(passed_on));
                }
                "entrypoint" => container.entrypoint = Some(value.text),
                "gpus" => {
                    let bare = value.text.trim_matches(['"', '\'']).to_owned();
                    let gpus =
                        GpusFlag { value: bare.clone(), at: index, word: words[index].clone() };
                    let ends_in_a_number =
                        bare.rsplit_once(',').is_some_and(|it| it.1.parse::<u32>().is_ok());
                    if is_docker && value.text.starts_with("device=") && ends_in_a_number {
                        container.refuse(
                            format!("--gpus {bare}"),
                            "a list needs double quotes that the shell leaves".into(),
                        );
                        container.mends.push(gpus.set_to(&format!("\"{bare}\"")));
                    }
                    container.gpus = Some(gpus);
                    container.lacks_gpus = false;
                }
                "name" => container.name = Some(value.text),
                "w" | "workdir" => container.working_folder = Some(value.text),
                "net" | "network" => container.is_on_host_network = value.text == "host",
                "v" | "volume" => {
                    static MOUNT: Pattern = pattern!(r"^(.+):(/[^:]*)(:[\w,]+)?$");
                    container
                        .mounts
                        .extend(MOUNT.captures(&value.text).map(|it| (it[1].into(), it[2].into())));
                }
                "p" | "publish" => {
                    let mut parts = value.text.rsplitn(3, ':').skip(1);
                    let port = parts.next().and_then(|it| it.parse().ok()).filter(|&it| it > 0);
                    let address = parts.next().unwrap_or(ANY_ADDRESS);
                    container.published.extend(port.map(|port| (address.to_owned(), port)));
                }
                // The Container Device Interface names one GPU so.
                "device"
                    if let Some(number) =
                        value.text.strip_prefix("nvidia.com/gpu=").filter(|&it| it != "all") =>
                {
                    container.named_gpus.push(number.into());
                    container.lacks_gpus = false;
                }
                "device" | "runtime" => {
                    container.lacks_gpus &= !contains_any(&value.text, &GPU_MAKERS)
                }
                _ => {}
            }
        }
    }
}
