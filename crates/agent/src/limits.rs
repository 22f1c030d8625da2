//! Carries soft resource limits from the launcher to the ranks.

use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

/// The limits that travel, each with its `ulimit` flag and the unit that `ulimit` counts in.
const CARRIED: [(Resource, char, u64); 9] = [
    (Resource::As, 'v', 1024),
    (Resource::Core, 'c', 1024),
    (Resource::Cpu, 't', 1),
    (Resource::Data, 'd', 1024),
    (Resource::Fsize, 'f', 1024),
    (Resource::Memlock, 'l', 1024),
    (Resource::Nofile, 'n', 1),
    (Resource::Nproc, 'u', 1),
    (Resource::Stack, 's', 1024),
];

/// This process's soft limits, by kernel number.
pub fn current() -> Vec<(u32, Option<u64>)> {
    CARRIED.iter().map(|&(resource, ..)| (resource as u32, getrlimit(resource).current)).collect()
}

/// Lets this process open as many files as it may. Ranks get the user's own limit back.
pub fn raise_open_files() {
    let maximum = getrlimit(Resource::Nofile).maximum;
    let _ = setrlimit(Resource::Nofile, Rlimit { current: maximum, maximum });
}

/// The limits that come nearest to `wanted` on this node, and a warning for each that falls short.
pub(crate) fn fit(wanted: &[(u32, Option<u64>)]) -> (Vec<(Resource, Rlimit)>, Vec<String>) {
    let (mut limits, mut warnings) = (Vec::new(), Vec::new());
    for (resource, flag, unit) in CARRIED {
        let Some(&(_, soft)) = wanted.iter().find(|(number, _)| *number == resource as u32) else { continue };
        let own = getrlimit(resource);
        let current = match own.maximum {
            Some(hard) if soft.is_none_or(|soft| soft > hard) => {
                // The default number of processes follows a machine's memory, so it differs almost everywhere.
                if resource != Resource::Nproc {
                    let asked = soft.map_or("unlimited".into(), |soft| (soft / unit).to_string());
                    warnings.push(format!(
                        "ulimit -{flag} is {}, not {asked}: the node's hard limit is lower",
                        hard / unit
                    ));
                }
                Some(hard)
            }
            _ => soft,
        };
        if current != own.current {
            limits.push((resource, Rlimit { current, maximum: own.maximum }));
        }
    }
    (limits, warnings)
}
