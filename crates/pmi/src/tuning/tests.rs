use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use super::site::{Settings, parse};
use super::*;

type Environment = BTreeMap<OsString, OsString>;

fn environment(text: &str) -> Environment {
    parse(text).into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

fn conditions(environment: &Environment) -> Conditions<'_> {
    Conditions {
        environment,
        program: Path::new("/nowhere/bin/app"),
        libraries: &[],
        fabric: false,
        crowded: false,
        network: Some(("eth1", [10, 0, 0, 7].into())),
        network_forced: false,
        shared_memory: Path::new("/dev/shm/job"),
    }
}

fn site(installations: &[&str], variables: &str) -> Site {
    Site {
        open_mpi: installations.iter().map(|text| parse(text)).collect(),
        variables: parse(variables),
        ..Site::default()
    }
}

fn by_name(variables: Variables) -> Settings {
    variables.into_iter().map(|(name, value)| (name.into_string().unwrap(), value.into_string().unwrap())).collect()
}

/// The value that one variable is given, for an environment and a site.
fn outcome(name: &str, given: &str, site: &Site) -> Option<String> {
    by_name(decide(&conditions(&environment(given)), site)).remove(name)
}

#[test]
fn every_library_is_told_the_interface() {
    let set = by_name(decide(&conditions(&Environment::new()), &site(&[""], "")));
    for name in
        ["OMPI_MCA_btl_tcp_if_include", "UCX_NET_DEVICES", "FI_TCP_IFACE", "FI_SOCKETS_IFACE", "GLOO_SOCKET_IFNAME"]
    {
        assert_eq!(set[name], "eth1", "{name}");
    }
    assert_eq!(set["NCCL_SOCKET_IFNAME"], "=eth1");
    assert_eq!(set["MPIR_CVAR_CH3_INTERFACE_HOSTNAME"], "10.0.0.7");
}

#[test]
fn nothing_in_the_environment_is_replaced_but_a_list_of_exclusions() {
    let (empty, site) = (Environment::new(), Site { ucx_pauses: true, ..site(&[""], "") });
    let all = |given| decide(&Conditions { crowded: true, network_forced: true, ..conditions(given) }, &site);
    let given: Environment = all(&empty).into_iter().map(|(name, _)| (name, "mine".into())).collect();
    assert!(given.len() > 15);
    assert_eq!(all(&given), []);
}

#[test]
fn a_fabric_is_left_alone() {
    let empty = Environment::new();
    let set =
        by_name(decide(&Conditions { fabric: true, ..conditions(&empty) }, &Site { fabric: true, ..site(&[""], "") }));
    for name in ["OMPI_MCA_btl", "OMPI_MCA_mtl", "UCX_NET_DEVICES"] {
        assert!(!set.contains_key(name), "{name}");
    }
    assert_eq!(set["OMPI_MCA_btl_tcp_if_include"], "eth1");
}

#[test]
fn exclusions_are_merged_and_choices_kept() {
    let cases: [(&str, &[&str], Option<&str>); _] = [
        ("", &[""], Some("^ofi,openib,uct,usnic")),
        ("", &["btl = ^vader, ofi # why"], Some("^ofi,openib,uct,usnic,vader")),
        ("OMPI_MCA_btl=^tcp", &["btl = ^vader"], Some("^ofi,openib,tcp,uct,usnic")),
        ("OMPI_MCA_btl=tcp,self", &[""], None),
        ("", &["--mca btl self,ofi"], None),
        ("", &["btl_uct_memory_domains = mlx5_0"], Some("^ofi,openib,usnic")),
        ("FI_PROVIDER=tcp", &[""], Some("^openib,uct,usnic")),
        ("", &["btl = ^uct,ofi", ""], Some("^ofi,openib,uct,usnic")),
        ("", &["btl = ^tcp", ""], None),
    ];
    for (given, installations, expected) in cases {
        assert_eq!(
            outcome("OMPI_MCA_btl", given, &site(installations, "")).as_deref(),
            expected,
            "{given} {installations:?}"
        );
    }
    assert_eq!(outcome("OMPI_MCA_mtl", "", &site(&["pml = ^cm"], "")).unwrap(), "^ofi,psm,psm2");
    assert_eq!(outcome("OMPI_MCA_mtl", "OMPI_MCA_pml=cm", &site(&[""], "")), None);
}

#[test]
fn nothing_is_set_that_would_clash() {
    let plain = site(&[""], "");
    assert_eq!(outcome("OMPI_MCA_btl_tcp_if_include", "OMPI_MCA_btl_tcp_if_exclude=lo", &plain), None);
    assert_eq!(outcome("OMPI_MCA_btl_tcp_if_include", "", &site(&["", "btl_tcp_if_exclude = lo"], "")), None);
    assert_eq!(outcome("OMPI_MCA_btl_sm_backing_directory", "OMPI_MCA_btl_vader_backing_directory=/x", &plain), None);
    assert_eq!(outcome("MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "MPIR_CVAR_NEMESIS_TCP_NETWORK_IFACE=ib0", &plain), None);
    for (transports, tcp) in [("sm,self", false), ("^tcp", false), ("tcp,sm", true), ("^cuda", true)] {
        assert_eq!(outcome("UCX_NET_DEVICES", &format!("UCX_TLS={transports}"), &plain).is_some(), tcp, "{transports}");
    }
}

#[test]
fn a_files_interface_yields_only_to_the_option() {
    let (empty, site) =
        (Environment::new(), site(&["btl_tcp_if_include = ib0"], "NCCL_SOCKET_IFNAME=ib\nUCX_NET_DEVICES=ib0"));
    for network_forced in [false, true] {
        let set = by_name(decide(&Conditions { network_forced, ..conditions(&empty) }, &site));
        for name in ["OMPI_MCA_btl_tcp_if_include", "NCCL_SOCKET_IFNAME", "UCX_NET_DEVICES"] {
            assert_eq!(set.contains_key(name), network_forced, "{name}");
        }
    }
}

#[test]
fn files_are_found_beside_the_library_on_the_path_and_at_home() {
    let root = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| {
        let file = root.path().join(name);
        fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(&file, text)).unwrap();
        file
    };
    let libraries = [write("mpi/lib/libmpi.so.40", ""), write("mpi/lib/libucs.so.0", "\0BISTRO_GRACE_DURATION\0")];
    write("mpi/etc/openmpi-mca-params.conf", "btl = ^sm\r\nmtl = psm2\r\nbtl_tcp_if_exclude = lo\r\n");
    write("mpi/etc/ucx/ucx.conf", "UCX_NET_DEVICES=eth9\n");
    write("home/.openmpi/mca-params.conf", "mtl = ^portals4\n");
    write("home/.nccl.conf", "NCCL_SOCKET_IFNAME=eth9\n");
    let given = environment(&format!("HOME={0}/home\nPATH={0}/mpi/bin", root.path().display()));

    let linked = by_name(tuning(&Conditions { libraries: &libraries, ..conditions(&given) }));
    assert_eq!(linked["OMPI_MCA_btl"], "^ofi,openib,sm,uct,usnic");
    assert_eq!(linked["OMPI_MCA_mtl"], "^ofi,portals4,psm,psm2");
    assert_eq!(linked["UCX_MEM_BISTRO_GRACE_DURATION"], "1ms");

    let script = by_name(tuning(&conditions(&given)));
    assert!(!script.contains_key("UCX_MEM_BISTRO_GRACE_DURATION"));
    for name in ["OMPI_MCA_btl_tcp_if_include", "UCX_NET_DEVICES", "NCCL_SOCKET_IFNAME"] {
        assert!(!linked.contains_key(name) && !script.contains_key(name), "{name}");
    }
}
