//! Tells UCX, libfabric, MPICH, NCCL and Gloo which interface carries TCP.

use super::site::Site;
use super::{Conditions, Variables};

/// MPICH's ch3 device takes an interface or an address, under several names each, and fails if it has both.
const MPICH_RIVALS: [&str; 5] = [
    "MPIR_CVAR_INTERFACE_HOSTNAME",
    "MPICH_INTERFACE_HOSTNAME",
    "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE",
    "MPIR_CVAR_NETWORK_IFACE",
    "MPICH_NETWORK_IFACE",
];

pub(super) fn variables(conditions: &Conditions<'_>, site: &Site) -> Variables {
    let Some((interface, address)) = conditions.network else { return Variables::new() };
    // An address may be labelled `eth0:1`. UCX knows only devices, and NCCL would read a port.
    let device = interface.split(':').next().unwrap_or(interface);
    // `--iface` outranks a file, but not the user's own variable.
    let taken = |name: &&str| {
        conditions.variable(name).is_some() || !conditions.network_forced && site.variables.contains_key(*name)
    };

    let mut variables = Variables::new();
    let mut offer = |name: &str, value: &str, rivals: &[&str]| {
        if !taken(&name) && !rivals.iter().any(taken) {
            variables.push((name.into(), value.into()));
        }
    };
    offer("FI_TCP_IFACE", interface, &[]);
    offer("FI_SOCKETS_IFACE", interface, &[]);
    offer("GLOO_SOCKET_IFNAME", interface, &[]);
    offer("TP_SOCKET_IFNAME", interface, &[]);
    // Without the `=`, `eth1` would also match `eth10`.
    offer("NCCL_SOCKET_IFNAME", &format!("{}{device}", if device == interface { "=" } else { "" }), &[]);
    if address.is_ipv4() {
        offer("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", &address.to_string(), &MPICH_RIVALS);
    } else {
        offer("NCCL_SOCKET_FAMILY", "AF_INET6", &["NCCL_SOCKET_IFNAME"]);
    }
    // This list is of all network devices, so on a node with RDMA it would switch that off.
    if !site.fabric && ucx_may_use_tcp(conditions, site) {
        offer("UCX_NET_DEVICES", device, &[]);
    }
    variables
}

/// If it may not, each rank would warn of a device that it cannot use.
fn ucx_may_use_tcp(conditions: &Conditions<'_>, site: &Site) -> bool {
    let given = conditions.variable("UCX_TLS").and_then(|list| list.to_str());
    let Some(list) = given.or(site.variables.get("UCX_TLS").map(String::as_str)) else { return true };
    let listed = list.trim_start_matches('^').split(',').any(|name| matches!(name, "tcp" | "all"));
    listed != list.starts_with('^')
}
