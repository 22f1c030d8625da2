//! Open MPI's MCA parameters.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use super::site::{Settings, Site};
use super::{Conditions, Variables};

const PREFIX: &str = "OMPI_MCA_";

/// Components that are of use only on a fabric, and take up to a second to find that there is none.
const FABRIC_COMPONENTS: [(&str, &[&str]); 2] =
    [("btl", &["ofi", "openib", "uct", "usnic"]), ("mtl", &["ofi", "psm", "psm2"])];

/// Parameters that say where shared segments go. Those in one group are names of the same thing.
const SEGMENT_FOLDERS: [&[&str]; 3] = [
    &["btl_sm_backing_directory", "btl_vader_backing_directory"],
    &["osc_sm_backing_directory"],
    &["osc_rdma_backing_directory"],
];

pub(super) fn variables(conditions: &Conditions<'_>, site: &Site) -> Variables {
    let given = conditions.environment.iter().filter_map(|(name, value)| {
        Some((name.to_str()?.strip_prefix(PREFIX)?.to_owned(), value.to_string_lossy().into_owned()))
    });
    let given: Settings = given.collect();
    // What each installation that the program might use would go by.
    let views: Vec<Settings> =
        site.open_mpi.iter().map(|files| files.clone().into_iter().chain(given.clone()).collect()).collect();
    let unset = |name: &str| views.iter().all(|view| !view.contains_key(name));

    let mut variables = Variables::new();
    let mut set = |name: &str, value: &OsStr| variables.push((format!("{PREFIX}{name}").into(), value.into()));
    // Version 4 then neither scans the topology nor binds ranks again.
    if unset("orte_bound_at_launch") {
        set("orte_bound_at_launch", "1".as_ref());
    }
    if conditions.crowded && unset("mpi_yield_when_idle") {
        set("mpi_yield_when_idle", "1".as_ref());
    }
    for names in SEGMENT_FOLDERS.iter().filter(|names| names.iter().all(|name| unset(name))) {
        names.iter().for_each(|name| set(name, conditions.shared_memory.as_os_str()));
    }
    if let Some((interface, _)) = conditions.network {
        const INCLUDE: &str = "btl_tcp_if_include";
        // Open MPI fails when it has both lists, wherever each came from.
        if unset("btl_tcp_if_exclude") && (unset(INCLUDE) || conditions.network_forced && !given.contains_key(INCLUDE))
        {
            set(INCLUDE, interface.as_ref());
        }
    }
    if !conditions.fabric {
        let libfabric_wanted = conditions.variable("FI_PROVIDER").is_some();
        for (framework, idle) in FABRIC_COMPONENTS {
            let mut lists = views.iter().map(|view| exclusions(view, framework, idle, libfabric_wanted));
            // One variable must be right for every installation.
            if let Some(Some(list)) = lists.next().filter(|first| lists.all(|other| other == *first)) {
                set(framework, list.as_ref());
            }
        }
    }
    variables
}

/// The framework's list of exclusions, with those of `idle` added that nobody has asked for or configured.
/// `None` if its components have been chosen by name.
fn exclusions(view: &Settings, framework: &str, idle: &[&str], libfabric_wanted: bool) -> Option<String> {
    let list = |name: &str| view.get(name).map_or("", |list| list.trim());
    // The `cm` messaging layer needs an `mtl`.
    if framework == "mtl" && !list("pml").starts_with('^') && list("pml").split(',').any(|name| name.trim() == "cm") {
        return None;
    }
    let excluded = match list(framework) {
        "" => "",
        list => list.strip_prefix('^')?,
    };
    let wanted = |component: &str| {
        let prefix = format!("{framework}_{component}_");
        component == "ofi" && libfabric_wanted || view.keys().any(|name| name.starts_with(&prefix))
    };
    let added = idle.iter().copied().filter(|component| !wanted(component));
    let all: BTreeSet<&str> = excluded.split(',').map(str::trim).filter(|name| !name.is_empty()).chain(added).collect();
    (!all.is_empty()).then(|| format!("^{}", Vec::from_iter(all).join(",")))
}
