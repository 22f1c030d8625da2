//! What a node's devices and the libraries' settings files say. A variable would replace a file's setting, so the
//! files must be known before any is set.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use super::Conditions;

pub(super) type Settings = BTreeMap<String, String>;

#[derive(Debug, Default)]
pub(super) struct Site {
    /// The MCA parameters in files, for each Open MPI that the program may turn out to use. Never empty once read.
    pub(super) open_mpi: Vec<Settings>,
    /// The variables in the files of UCX, libfabric and NCCL.
    pub(super) variables: Settings,
    /// Whether the program loads, at start, a UCX whose pause after patching can be set.
    pub(super) ucx_pauses: bool,
    /// Whether this node has a fabric.
    pub(super) fabric: bool,
}

/// Whether this node has an InfiniBand, Omni-Path, Slingshot or similar device.
pub fn has_fabric() -> bool {
    // RoCE, iWARP, EFA, usNIC and Omni-Path devices are all of the first class.
    ["infiniband", "cxi", "cxi_user", "hfi1", "ipath", "gni", "bxi"].iter().any(|class| {
        fs::read_dir(Path::new("/sys/class").join(class)).is_ok_and(|mut devices| devices.next().is_some())
    })
}

impl Site {
    pub(super) fn read(conditions: &Conditions<'_>) -> Self {
        let ucx = library(conditions.libraries, "libucs.so");
        let knows_pause = |code: Vec<u8>| memchr::memmem::find(&code, b"BISTRO_GRACE_DURATION").is_some();
        let wanted = ucx.is_some() || conditions.network.is_some();
        Self {
            open_mpi: open_mpi(conditions),
            variables: if wanted { read_all(variable_files(conditions, ucx)) } else { Settings::new() },
            ucx_pauses: ucx.is_some_and(|file| fs::read(file).is_ok_and(knows_pause)),
            fabric: conditions.fabric && has_fabric(),
        }
    }
}

fn open_mpi(conditions: &Conditions<'_>) -> Vec<Settings> {
    let named = |parameters: &[&str]| -> Vec<PathBuf> {
        let lists = parameters.iter().filter_map(|name| conditions.variable(&format!("OMPI_MCA_{name}"))?.to_str());
        lists.flat_map(|list| list.rsplit([',', ':'])).map(PathBuf::from).collect()
    };
    // Each list below has the weakest file first.
    let replacements = named(&["mca_param_files", "mca_base_param_files"]);
    let tuned = read_all(named(&["mca_base_param_file_prefix", "mca_base_envar_file_prefix"]));
    let mut user = match replacements.as_slice() {
        [] => read_all(under(conditions, "HOME", ".openmpi/mca-params.conf")),
        files => read_all(files),
    };
    user.extend(tuned);

    let installation = |folder: PathBuf| {
        let site = read(&folder.join("openmpi-mca-params.conf"))?;
        let forced = read(&folder.join("openmpi-mca-params-override.conf")).unwrap_or_default();
        Some(site.into_iter().filter(|_| replacements.is_empty()).chain(user.clone()).chain(forced).collect())
    };
    let found: Vec<Settings> = open_mpi_folders(conditions).into_iter().filter_map(installation).collect();
    if found.is_empty() { vec![user] } else { found }
}

/// Where the settings of the program's Open MPI are, or those of each that a script or an interpreter could load.
fn open_mpi_folders(conditions: &Conditions<'_>) -> Vec<PathBuf> {
    if let Some(moved) = under(conditions, "OPAL_SYSCONFDIR", "").or_else(|| under(conditions, "OPAL_PREFIX", "etc")) {
        return vec![moved];
    }
    // Debian's and Red Hat's.
    let system = ["/etc/openmpi".into(), format!("/etc/openmpi-{}", std::env::consts::ARCH).into()];
    match open_mpi_library(conditions.libraries).or_else(|| library(conditions.libraries, "libmpi.so.40")) {
        Some(file) if ["/usr/lib", "/usr/lib64", "/lib", "/lib64"].iter().any(|root| file.starts_with(root)) => {
            prefix(file).map(|prefix| prefix.join("etc")).into_iter().chain(system).collect()
        }
        Some(file) => prefix(file).map(|prefix| prefix.join("etc")).into_iter().collect(),
        None => prefixes(conditions).into_iter().map(|prefix| prefix.join("etc")).chain(system).collect(),
    }
}

fn variable_files(conditions: &Conditions<'_>, ucx: Option<&Path>) -> Vec<PathBuf> {
    let prefixes = ucx.and_then(prefix).map_or_else(|| prefixes(conditions), |prefix| vec![prefix]);
    let users = [("HOME", "ucx.conf"), ("UCX_CONFIG_DIR", "ucx.conf"), ("PWD", "ucx.conf"), ("HOME", ".nccl.conf")];
    let mut files = Vec::from(["/etc/ucx/ucx.conf", "/etc/libfabric.conf", "/etc/nccl.conf"].map(PathBuf::from));
    files.extend(prefixes.iter().map(|prefix| prefix.join("etc/ucx/ucx.conf")));
    files.extend(users.iter().filter_map(|(variable, name)| under(conditions, variable, name)));
    files.extend(conditions.variable("NCCL_CONF_FILE").map(PathBuf::from));
    files
}

/// The installations that the program and its search paths belong to.
fn prefixes(conditions: &Conditions<'_>) -> Vec<PathBuf> {
    let lists = ["PATH", "LD_LIBRARY_PATH"].into_iter().filter_map(|name| conditions.variable(name));
    let searched = lists.flat_map(std::env::split_paths).filter_map(|folder| Some(folder.parent()?.to_owned()));
    let mut prefixes: Vec<_> =
        searched.chain(prefix(conditions.program)).filter(|prefix| prefix.is_absolute()).collect();
    prefixes.sort();
    prefixes.dedup();
    prefixes
}

/// The folder above a file's `bin` or `lib`. The loader may have reached that by way of `..`.
fn prefix(file: &Path) -> Option<PathBuf> {
    Some(file.parent()?.join(".."))
}

/// Open MPI's base library, if it is among a program's `libraries`.
pub fn open_mpi_library(libraries: &[PathBuf]) -> Option<&Path> {
    library(libraries, "libopen-pal.so")
}

fn library<'a>(libraries: &'a [PathBuf], name: &str) -> Option<&'a Path> {
    let is_named =
        |file: &&Path| file.file_name().is_some_and(|own| own.as_encoded_bytes().starts_with(name.as_bytes()));
    libraries.iter().map(PathBuf::as_path).find(is_named)
}

fn under(conditions: &Conditions<'_>, variable: &str, name: &str) -> Option<PathBuf> {
    Some(Path::new(conditions.variable(variable)?).join(name))
}

fn read_all(files: impl IntoIterator<Item = impl AsRef<Path>>) -> Settings {
    files.into_iter().filter_map(|file| read(file.as_ref())).flatten().collect()
}

fn read(file: &Path) -> Option<Settings> {
    Some(parse(&String::from_utf8_lossy(&fs::read(file).ok()?)))
}

/// `name = value` lines, and the `--mca name value` that Open MPI's files may also have.
pub(super) fn parse(text: &str) -> Settings {
    let mut settings = Settings::new();
    for line in text.lines().map(|line| line.split('#').next().unwrap_or_default().trim()) {
        let mut set = |name: &str, value: &str| {
            settings.insert(name.trim().into(), value.trim().trim_matches(['"', '\'']).into())
        };
        if line.starts_with('-') {
            for option in line.split_whitespace().collect::<Vec<_>>().windows(3) {
                if let ["--mca" | "-mca", name, value] = option {
                    set(name, value);
                }
            }
        } else if let Some((name, value)) = line.split_once('=') {
            set(name, value);
        }
    }
    settings
}
