//! Builds a rank's environment: what travels from the launcher, what the node adds, and the rank's identity.

mod frameworks;
mod identity;
mod slurm;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};

use rlaunch_bind::MASK_VARIABLES;

pub use identity::{Identity, identify};
pub use slurm::{describe_step, for_srun};

use crate::wire::{Program, Setup};

/// Variables in the order they are set.
pub type Variables = Vec<(OsString, OsString)>;

/// A process's environment.
pub type Environment = BTreeMap<OsString, OsString>;

/// The search paths, each with its folder under `--prefix`.
const SEARCH_PATHS: [(&str, &[&str]); 2] = [("PATH", &["bin"]), ("LD_LIBRARY_PATH", &["lib", "lib64"])];

/// What describes a host or a login. A final `*` stands for any ending.
const OF_LOGIN: [&str; 14] = [
    "HOSTNAME",
    "HOST",
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "MAIL",
    "TMPDIR",
    "SSH_*",
    "DISPLAY",
    "XAUTHORITY",
    "XDG_RUNTIME_DIR",
    "XDG_SESSION_*",
    "DBUS_SESSION_BUS_ADDRESS",
];

/// What ties a process to an enclosing job.
const OF_ENCLOSING_JOB: [&str; 16] = [
    "PMI_*",
    "PMIX_*",
    "OMPI_COMM_WORLD_*",
    "OMPI_APP_CTX_NUM_PROCS",
    "OMPI_NUM_APP_CTX",
    "OMPI_FIRST_RANKS",
    "OMPI_MCA_ess*",
    "OMPI_MCA_pmix",
    "OMPI_MCA_orte_*_uri",
    "OMPI_MCA_orte_launch",
    "OMPI_MCA_orte_ess_*",
    "HYDI_CONTROL_FD",
    "TORCHELASTIC_*",
    "RLAUNCH_GPU_BUS_ID",
    "RLAUNCH_GPU_UUID",
    "RLAUNCH_NIC",
];

/// Settings of the PMIx library, which look like an enclosing job's variables but are the user's.
const OF_PMIX_USER: [&str; 3] = ["PMIX_MCA_*", "PMIX_INSTALL_PREFIX", "PMIX_PREFIX"];

fn matches(patterns: &[&str], name: &OsStr) -> bool {
    let name = name.as_bytes();
    patterns.iter().any(|pattern| match pattern.split_once('*') {
        Some((start, end)) => name.starts_with(start.as_bytes()) && name.ends_with(end.as_bytes()),
        None => name == pattern.as_bytes(),
    })
}

fn of_enclosing_job(name: &OsStr) -> bool {
    matches(&OF_ENCLOSING_JOB, name) && !matches(&OF_PMIX_USER, name)
}

fn is_search_path(name: &OsStr) -> bool {
    SEARCH_PATHS.iter().any(|(path, _)| name == *path)
}

/// What travels of the launcher's environment. Under `--clean-env` that is the search paths alone.
pub fn carried(launcher: impl IntoIterator<Item = (OsString, OsString)>, clean: bool) -> Variables {
    let travels = |name: &OsStr| match clean {
        true => is_search_path(name),
        false => {
            !matches(&OF_LOGIN, name)
                && !matches(&MASK_VARIABLES, name)
                && !of_enclosing_job(name)
                && slurm::travels(name)
        }
    };
    launcher.into_iter().filter(|(name, _)| travels(name)).collect()
}

/// The environment that all ranks of `program` share on a node whose agent was started with `node`.
///
/// An agent on the launcher's own host has inherited the launcher's environment, login and all.
pub fn shared(setup: &Setup, program: &Program, node: &Environment) -> Environment {
    let stays = |name: &OsStr| match setup.clean_env {
        _ if slurm::is_slurms(name) => slurm::stays(name),
        true => matches(&OF_LOGIN, name) || matches(&MASK_VARIABLES, name),
        false => !of_enclosing_job(name),
    };
    let mut environment: Environment =
        node.iter().filter(|(name, _)| stays(name)).map(|(name, value)| (name.clone(), value.clone())).collect();
    environment.extend(setup.environment.iter().cloned());
    environment.insert("PWD".into(), program.folder.clone());
    environment.extend(program.variables.iter().cloned());

    for (name, folders) in SEARCH_PATHS {
        let name = OsStr::new(name);
        let prefixed = setup.prefix.iter().flat_map(|prefix| {
            folders.iter().map(move |folder| std::path::Path::new(prefix).join(folder).into_os_string())
        });
        let lists: Vec<OsString> = prefixed.chain(environment.remove(name)).chain(node.get(name).cloned()).collect();
        if !lists.is_empty() {
            environment.insert(name.into(), join(&lists));
        }
    }
    environment
}

/// Joins search paths, keeping the first of each entry. An empty path adds nothing, since an empty entry would
/// mean the working folder.
fn join(lists: &[OsString]) -> OsString {
    let mut seen = HashSet::new();
    let entries =
        lists.iter().filter(|list| !list.is_empty()).flat_map(|list| list.as_bytes().split(|&byte| byte == b':'));
    OsString::from_vec(entries.filter(|entry| seen.insert(*entry)).collect::<Vec<_>>().join(&b':'))
}
