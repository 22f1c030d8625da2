//! What PMIx clients are told: their variables, and the description of the job.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use bytes::Bytes;

use crate::World;
use crate::world::digest;

const SERVER_NAME: &str = "rlaunch";

/// An attribute, under its key in `pmix_common.h`.
pub(super) type Entry = (&'static str, Value);

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Value {
    True,
    Short(u16),
    Number(u32),
    Rank(u32),
    Size(usize),
    Text(Vec<u8>),
    Bytes(Bytes),
    Entries(Vec<Entry>),
    Members { namespace: String, ranks: Vec<u32> },
}

fn text(text: impl Into<OsString>) -> Value {
    Value::Text(text.into().into_vec())
}

fn join(numbers: impl IntoIterator<Item = u32>, separator: &str) -> String {
    numbers.into_iter().map(|number| number.to_string()).collect::<Vec<_>>().join(separator)
}

/// What `PMIx_server_setup_fork` and mpirun would set, for a server at `port` whose version is not known yet.
pub(super) fn variables(world: &World, port: u16, rank: u32) -> Vec<(OsString, OsString)> {
    let address = format!("{SERVER_NAME}.0;tcp4://127.0.0.1:{port}");
    let job_key = digest(world.namespace.bytes());
    let variables: [(&str, OsString); _] = [
        ("PMIX_NAMESPACE", world.namespace.as_str().into()),
        ("PMIX_RANK", rank.to_string().into()),
        // A client takes the newest wire format that it knows.
        ("PMIX_SERVER_URI41", address.as_str().into()),
        ("PMIX_SERVER_URI4", address.as_str().into()),
        ("PMIX_SERVER_URI3", address.as_str().into()),
        ("PMIX_SERVER_URI21", address.into()),
        // Clients look at this only to work round servers older than 3.2.
        ("PMIX_VERSION", "4.1.0".into()),
        ("PMIX_SECURITY_MODE", "native".into()),
        // The one store that works between all versions, and across a container's walls.
        ("PMIX_GDS_MODULE", "hash".into()),
        ("PMIX_SERVER_TMPDIR", world.folder.as_path().into()),
        ("PMIX_SYSTEM_TMPDIR", world.folder.as_path().into()),
        ("PMIX_HOSTNAME", world.host().into()),
        // Without the first, Open MPI 4 runs each rank alone; without the second, it prefers Slurm's PMI to PMIx.
        ("OMPI_MCA_schizo", "ompi".into()),
        ("PMIX_ID", format!("{}.{rank}", world.namespace).into()),
        // Omni-Path's job key.
        ("OMPI_MCA_orte_precondition_transports", format!("{:016x}-{:016x}", job_key >> 64, job_key as u64).into()),
    ];
    variables.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// For `PMIx_server_init`.
pub(super) fn server(world: &World) -> Vec<Entry> {
    vec![
        ("pmix.srv.nspace", text(SERVER_NAME)),
        ("pmix.srv.rank", Value::Rank(0)),
        ("pmix.srvr.tmpdir", text(&world.folder)),
        ("pmix.sys.tmpdir", text(&world.folder)),
        ("pmix.hname", text(world.host())),
    ]
}

/// Where Open MPI keeps its session files.
pub(super) fn session_folder(world: &World) -> PathBuf {
    world.folder.join("mpi")
}

/// For `PMIx_server_register_nspace`.
pub(super) fn job(world: &World, session: &Path) -> Vec<Entry> {
    let local: Vec<u32> = world.local_ranks().collect();
    let mut ranks_of_node = vec![Vec::new(); world.hosts.len()];
    for (rank, &node) in (0..).zip(&world.node_of_rank) {
        ranks_of_node.get_mut(node as usize).into_iter().for_each(|ranks| ranks.push(rank));
    }
    let rank_map: Vec<String> = ranks_of_node.into_iter().map(|ranks| join(ranks, ",")).collect();

    let mut entries = vec![
        ("pmix.jobid", text(&world.namespace)),
        ("pmix.job.size", Value::Number(world.size())),
        ("pmix.max.size", Value::Number(world.universe)),
        ("pmix.univ.size", Value::Number(world.universe)),
        ("pmix.job.napps", Value::Number(world.app_sizes.len() as u32)),
        ("pmix.num.nodes", Value::Number(world.hosts.len() as u32)),
        ("pmix.nmap", text(world.hosts.join(","))),
        ("pmix.pmap", text(rank_map.join(";"))),
        ("pmix.local.size", Value::Number(local.len() as u32)),
        ("pmix.node.size", Value::Number(local.len() as u32)),
        ("pmix.lpeers", text(join(local.iter().copied(), ","))),
        ("pmix.lldr", Value::Rank(local.first().copied().unwrap_or(0))),
        ("pmix.tmpdir", text(session)),
        ("pmix.nsdir", text(session.join("job"))),
        ("pmix.tdir.rmclean", Value::True),
        ("OMPI_APP_SIZES", text(join(world.app_sizes.iter().copied(), " "))),
        ("OMPI_FIRST_RANKS", text(join(world.app_leaders(), " "))),
    ];
    entries.extend((0..).zip(world.app_leaders().zip(&world.app_sizes)).map(|(number, (leader, &size))| {
        let app = [
            ("pmix.appnum", Value::Number(number)),
            ("pmix.aldr", Value::Rank(leader)),
            ("pmix.app.size", Value::Number(size)),
        ];
        ("pmix.app.arr", Value::Entries(app.into()))
    }));
    entries.extend(
        local.iter().enumerate().map(|(index, &rank)| ("pmix.pdata", Value::Entries(process(world, rank, index)))),
    );
    entries
}

fn process(world: &World, rank: u32, local_rank: usize) -> Vec<Entry> {
    let mut entries = vec![
        // The rank must come first.
        ("pmix.rank", Value::Rank(rank)),
        ("pmix.grank", Value::Rank(rank)),
        ("pmix.lrank", Value::Short(local_rank as u16)),
        ("pmix.nrank", Value::Short(local_rank as u16)),
        ("pmix.appnum", Value::Number(world.app_of(rank))),
        ("pmix.nodeid", Value::Number(world.node)),
        ("pmix.hname", text(world.host())),
    ];
    if let Some(Some((cpus, locality))) = world.localities.get(local_rank) {
        entries.extend([("pmix.cpuset", text(cpus)), ("pmix.locstr", text(locality))]);
    }
    entries
}
