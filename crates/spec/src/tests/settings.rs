use std::time::Duration;

use rlaunch_bind::BindTo;

use super::{place, variables};

const SYSTEM: &str = "/etc/rlaunch/config.toml";
const USER: &str = "/home/u/.config/rlaunch/config.toml";

#[test]
fn each_layer_overrides_those_below() {
    let grace = |place: &super::Place, line| place.job(line).lifetime.grace.as_secs();
    let place = place().file(SYSTEM, "grace = 1\nlabel = true").file("c", "grace = '3s'");
    assert_eq!(grace(&place, "app"), 1);
    let place = place.file(USER, "grace = 2.0");
    assert_eq!(grace(&place, "app"), 2);
    assert_eq!(grace(&place, "--config c app"), 3);
    assert_eq!(grace(&place.clone().variable("RLAUNCH_CONFIG", "c"), "app"), 3);
    assert_eq!(
        grace(&place.clone().variable("XDG_CONFIG_HOME", "/x").file("/x/rlaunch/config.toml", "grace = 9"), "app"),
        9
    );
    let place = place.variable("RLAUNCH_GRACE", "4");
    assert_eq!(grace(&place, "--config c app"), 4);
    assert_eq!(grace(&place, "--config c --grace 5 app"), 5);
    assert!(place.job("app").label);
    assert!(!place.variable("RLAUNCH_LABEL", "0").job("app").label);
}

#[test]
fn lists_gather_across_layers() {
    let text = "gpus = [1, 3]\nhost = ['a:2', 'b']\nexport = ['A=1']\n[mca]\npml = 'ob1'\n[ssh_option]\nPort = 1\nBatchMode = true\n";
    let place =
        place().file(USER, text).variable("RLAUNCH_EXPORT", "A=2 'B=x y'").variable("RLAUNCH_MCA", "btl=tcp,self");
    let job = place.job("-x A=3 --ssh-option Port=2 app");
    assert_eq!(variables(&job.apps[0]), ["A=1", "OMPI_MCA_pml=ob1", "A=2", "B=x y", "OMPI_MCA_btl=tcp,self", "A=3"]);
    assert_eq!(job.ssh_options, ["Port=2", "Port=1", "BatchMode=yes"]);
    assert_eq!(job.policy.gpus, Some(vec![1, 3]));
    assert_eq!(place.hosts("app"), "a:2 b");
    assert_eq!(place.hosts("-H c app"), "c");
    assert_eq!(place.hosts("-H c -n 1 app : -H d app"), "c d");
    assert_eq!(place.hosts("--standalone app"), "localhost");
}

#[test]
fn paths_in_a_file_are_found_as_its_writer_meant() {
    let place = place().file("/s/c", "hostfile = 'hosts'\nprefix = '~/mpi'\noutput-dir = 'logs'").file("/s/hosts", "a");
    let job = place.job("--config /s/c app");
    assert_eq!((job.prefix, job.output_dir), (Some("/home/u/mpi".into()), Some("logs".into())));
    assert_eq!(job.hosts[0].name, "a");
}

#[test]
fn what_an_outer_job_sets_is_no_setting() {
    let outputs = ["JOB_ID", "RANK", "SIZE", "LOCAL_RANK", "LOCAL_SIZE", "NODE_RANK", "GPU_BUS_ID", "NIC"];
    let nested = outputs.iter().fold(place(), |place, name| place.variable(&format!("RLAUNCH_{name}"), "3"));
    let nested = nested.variable("OMPI_COMM_WORLD_RANK", "3").variable("OMPI_MCA_hwloc_base_binding_policy", "none");
    assert_eq!(nested.variable("RLAUNCH_TIMEOUT", "").job("app"), place().job("app"));
}

#[test]
fn other_launchers_variables_are_defaults() {
    let place = place()
        .file("/etc/mpi/hostfile", "w0 slots=2")
        .variable("OMPI_MCA_orte_default_hostfile", "/etc/mpi/hostfile")
        .variable("OMPI_MCA_plm_rsh_args", "-o ConnectionAttempts=10")
        .variable("OMPI_MCA_plm_rsh_agent", "pbs_tmrsh")
        .variable("OMPI_MCA_hwloc_base_binding_policy", "none")
        .variable("MPIEXEC_TIMEOUT", "60");
    let job = place.job("app");
    assert_eq!((job.policy.bind_to, job.lifetime.timeout), (BindTo::None, Some(Duration::from_secs(60))));
    assert_eq!(job.ssh_options, ["ConnectionAttempts=10"]);
    assert_eq!((place.hosts("app"), place.hosts("-H a app")), ("w0:2".into(), "a".into()));
}

#[test]
fn a_bad_setting_is_refused_with_its_line() {
    for (line, word, advice) in [
        ("overubscribe = true", "`overubscribe`", "`oversubscribe`"),
        ("[defaults]", "`defaults`", "unknown setting"),
        ("config = 'other'", "`config`", "unknown setting"),
        ("bind-to = core", "`bind-to`", "TOML"),
        ("bind-to = 'cores'", "`cores`", "gpu, fill"),
        ("per-node = -1", "`-1`", "whole number"),
        ("per-node = [1]", "`per-node`", "number"),
        ("label = 'maybe'", "`maybe`", "true or false"),
        ("keep-going = false", "`keep-going`", "duplicate"),
        ("keep_going = false", "`keep_going`", "twice"),
        ("mca = 'a'", "`mca`", "table"),
        ("export = { timeout = 5 }", "`timeout`", "move it"),
        ("host = 'a b=c'", "`b=c`", "not a host name"),
    ] {
        let place = place().file("c", format!("keep-going = true\n\n# remark\n{line}\n"));
        place.refuses("--config c app", &["c:4: ", word, advice]);
    }
    place().refuses("--config c app", &["c: cannot be read"]);
    place().file(SYSTEM, "x").refuses("app", &["config.toml:1: "]);
    place().variable("RLAUNCH_MAP_BY", "rack").refuses("app", &["RLAUNCH_MAP_BY: `rack`"]);
}

#[test]
fn a_syntax_error_shows_no_value() {
    let message = place().file("c", "[export]\nTOKEN = secret\n").read("--config c app").unwrap_err();
    assert!(message.contains("c:2: ") && !message.contains("secret"), "{message}");
}

#[test]
fn a_file_gives_the_same_settings_however_it_was_saved() {
    let clean = "# caf\u{e9}\nlabel = true\nwdir = '''a # b\n\n c'''\nhost = [\n  'a', # one\n  'b',\n]\n";
    let expected = place().job("-l --wdir 'a # b\n\n c' -H a,b app");
    let saved: [Vec<u8>; 7] = [
        clean.into(),
        clean.replace("label = ", "\u{a0}label\u{a0}=\u{a0}").into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        format!("\u{feff}{}", clean.trim_end()).into(),
        clean.chars().map(|character| character as u8).collect(),
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ];
    for bytes in saved {
        assert_eq!(place().file("c", &bytes).job("--config c app"), expected, "{bytes:?}");
    }
}
