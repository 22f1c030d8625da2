use std::collections::HashSet;
use std::num::NonZeroU32;
use std::time::Duration;

use rlaunch_bind::{BindTo, GpusPerRank, Policy, VisibleGpus};

use super::{place, variables};
use crate::{App, Host, Iface, JobSpec, Lifetime, MapBy, Stdin, Transport, options};

#[test]
fn every_option_reaches_the_job() {
    let job = place().job(
        "-n 6 --per-node 2 --host a --map-by node --oversubscribe --gpus-per-rank all --gpus 2,0 --visible-gpus all \
         --bind-to numa --cpus-per-rank 3 -x A=b=c --prefix /p --clean-env --pmix-lib /l --wdir w --iface 10.1.2.3/16 \
         --master-port 99 --label --output-dir o --stdin 5 --timeout 1h30m --grace 0.5 --node-timeout 0:01:30 \
         --connect-timeout=250ms --max-restarts 2 --keep-going --preload-binary --preload-files x,y --transport openssh \
         --ssh-option 'Port 23' --dry-run --json --report-bindings --topology t.xml -vv -v app -n 1",
    );
    let expected = JobSpec {
        apps: vec![App {
            argv: vec!["app".into(), "-n".into(), "1".into()],
            ranks: NonZeroU32::new(6),
            hosts: Vec::new(),
            env: vec![("A".into(), "b=c".into())],
            wdir: Some("w".into()),
        }],
        hosts: vec![Host::bare("a")],
        per_node: NonZeroU32::new(2),
        map_by: MapBy::Node,
        oversubscribe: true,
        policy: Policy {
            gpus_per_rank: GpusPerRank::All,
            gpus: Some(vec![2, 0]),
            visible: VisibleGpus::All,
            bind_to: BindTo::Numa,
            cpus_per_rank: NonZeroU32::new(3),
            ..Policy::default()
        },
        topology: Some("t.xml".into()),
        clean_env: true,
        prefix: Some("/p".into()),
        pmix_lib: Some("/l".into()),
        iface: Some(Iface::Subnet("10.1.0.0/16".parse().unwrap())),
        master_port: Some(99),
        label: true,
        output_dir: Some("o".into()),
        stdin: Stdin::Rank(5),
        lifetime: Lifetime {
            timeout: Some(Duration::from_secs(5400)),
            grace: Duration::from_millis(500),
            node_timeout: Duration::from_secs(90),
            connect_timeout: Duration::from_millis(250),
            max_restarts: 2,
            keep_going: true,
        },
        preload_binary: true,
        preload_files: vec!["x".into(), "y".into()],
        transport: Transport::Openssh,
        ssh_options: vec!["Port=23".into()],
        dry_run: true,
        json: true,
        report_bindings: true,
        verbosity: 3,
        ..JobSpec::default()
    };
    assert_eq!(job, expected);
}

#[test]
fn other_launchers_spellings_mean_the_same() {
    let place = place().file("f", "a\nb\n").variable("A", "1").variable("AB", "2");
    for (theirs, ours) in [
        ("-np 4", "-n 4"),
        ("--np=4 --allow-run-as-root", "-n4"),
        ("-ppn 2 -machinefile f", "--per-node 2 --hostfile f"),
        ("--npernode 2 -hosts a", "-N 2 -H a"),
        ("--map-by ppr:4:node:PE=8,OVERSUBSCRIBE", "--per-node 4 --cpus-per-rank 8 --oversubscribe"),
        ("--map-by slot:PE=8 --rank-by core", "--cpus-per-rank 8"),
        ("--map-by ppr:2:node --rank-by node", "--per-node 2 --map-by node"),
        ("--map-by :OVERSUBSCRIBE -bynode", "--oversubscribe --map-by node"),
        ("-bind-to core:2", "--bind-to core --cpus-per-rank 2"),
        ("--bind-to package:overload-allowed", "--bind-to socket"),
        ("-genv X -1 -genv Y=2 -genvall -env Z ''", "-x X=-1 -x Y=2 -x Z="),
        ("-genvnone -genvlist A,AB,UNSET", "--clean-env -x A=1 -x AB=2"),
        ("-x 'A*'", "-xA -x AB"),
        ("-mca btl ^openib --pmixmca gds hash", "-x OMPI_MCA_btl=^openib -x PMIX_MCA_gds=hash"),
        ("--mca rmaps_base_oversubscribe 1 --mca mca_base_env_list 'A;C=3'", "--oversubscribe -x A -x C=3"),
        (
            "--mca plm_rsh_agent '/usr/bin/ssh -qp23' -mca plm_rsh_args '-i \"my key\" -o BatchMode=yes'",
            "--ssh-option Port=23 --ssh-option 'IdentityFile=my key' --ssh-option BatchMode=yes",
        ),
        ("--tag-output -wd w -launcher ssh", "-l --wdir w"),
        ("--mca rmaps_ppr_n_pernode 1", "--per-node 1"),
        ("--tee 3", "-l"),
        ("-l --tee=0", "--label=false"),
        ("-l --label=false -v -q", "-q"),
        ("--standalone --nnodes=1 --nproc_per_node=4", "--torch --per-node 4 --oversubscribe"),
        (
            "-f f --nnodes 1:1 --node_rank 0 --rdzv-backend c10d --rdzv_endpoint a:0 --master_port 5",
            "-H a --torch --master-port 5",
        ),
        ("-H a:8 --nproc-per-node gpu", "-H a --torch"),
    ] {
        assert_eq!(place.job(&format!("{theirs} app")), place.job(&format!("{ours} app")), "{theirs}");
    }
}

#[test]
fn what_would_change_the_result_is_refused() {
    for (options, parts) in [
        ("--hostfle f", ["unknown option `--hostfle`", "`--hostfile`"]),
        ("--zzz", ["unknown option `--zzz`", "--help"]),
        ("\u{2013}np 2", ["typographic dash", "retype"]),
        ("-c 4", ["`-c` is not supported", "--cpus-per-rank"]),
        ("--rankfile r", ["`--rankfile` is not supported", "hostfile"]),
        ("--map-by ppr:2:socket", ["--map-by: `ppr:2:socket`", "--per-node"]),
        ("--map-by slot:span", ["`slot:span`", "PE=N"]),
        ("--map-by node --rank-by slot", ["--rank-by: ", "--map-by"]),
        ("--bind-to cores", ["`cores`", "gpu, fill, core"]),
        ("--mca plm_rsh_agent rsh", ["`rsh`", "--transport"]),
        ("--mca plm_rsh_args '-L 1:a:2'", ["`ssh -L`", "--ssh-option"]),
        ("--mca btl=tcp", ["`btl=tcp`", "--mca btl tcp,self"]),
        ("-launcher rsh", ["`-launcher rsh`", "--transport"]),
        ("--pernode=2", ["`--pernode=2`", "without a value"]),
        ("--nnodes 2", ["2 nodes", "start rlaunch once"]),
        ("--nnodes 1:4", ["`1:4`", "fixed size"]),
        ("--node-rank 1", ["`--node-rank 1`", "start rlaunch once"]),
        ("-n 0", ["-n: `0`", "from 1"]),
        ("-n 1048577", ["-n: ", "1,048,576"]),
        ("-n 99999999999999999999", ["-n: ", "1,048,576"]),
        ("-N 1000 -H n[1-2000]", ["limit", "1,048,576"]),
        ("-n 2 --stdin 2", ["--stdin: ", "from 0"]),
        ("--timeout 5x", ["--timeout: `5x`", "10s"]),
        ("--timeout 1:30", ["--timeout: `1:30`", "10s"]),
        ("--grace 99999999999999999999999", ["--grace: ", "10s"]),
        ("--node-timeout 0", ["--node-timeout: `0`", "above zero"]),
        ("--gpus 0,0", ["--gpus: `0,0`", "distinct"]),
        ("--iface eth0,eth1", ["--iface: `eth0,eth1`", "one interface"]),
        ("--ssh-option Port", ["--ssh-option: `Port`", "KEY=VALUE"]),
        ("--export=NONE", ["`NONE`", "--clean-env"]),
        ("-x A,B", ["-x: `A,B`", "one variable"]),
    ] {
        place().refuses(&format!("{options} app"), &parts);
    }
    place().refuses("-n", &["`-n` must be followed by a value"]);
    place().refuses("''", &["no program"]);
}

#[test]
fn the_program_keeps_its_arguments() {
    let argv = |line| place().job(line).apps.into_iter().map(|app| app.argv).collect::<Vec<_>>();
    assert_eq!(argv("app --help -- -n '' a:b"), [["app", "--help", "--", "-n", "", "a:b"]]);
    assert_eq!(argv("-n 1 -- -app : b"), [["-app", ":", "b"]]);
    assert_eq!(argv("-n 1 a 1 : -- b :"), [["a", "1"], ["b", ":"]]);
}

#[test]
fn torch_runs_scripts_and_modules_in_python() {
    let argv = |line| place().job(line).apps.remove(0).argv;
    assert_eq!(argv("--torch t.py -m"), ["python3", "-u", "t.py", "-m"]);
    assert_eq!(argv("-m --nproc-per-node 2 pkg.train x"), ["python3", "-u", "-m", "pkg.train", "x"]);
    assert_eq!(argv("--torch python t.py"), ["python", "t.py"]);
    assert_eq!(argv("--no_python t.py"), ["t.py"]);
    assert_eq!(argv("t.py"), ["t.py"]);
    assert_eq!(place().variable("PYTHON_EXEC", "/py").job("--torch t.py").apps[0].argv[0], "/py");
    assert_eq!(place().job("--torch t.py").policy.visible, VisibleGpus::All);
    assert_eq!(place().job("--visible-gpus own --torch t.py").policy.visible, VisibleGpus::Own);
    assert_eq!(place().variable("RLAUNCH_VISIBLE_GPUS", "own").job("--torch t.py").policy.visible, VisibleGpus::All);
}

#[test]
fn each_program_has_its_own_options() {
    let job = place().job("-l -x A=1 -env B 2 --wdir w -n 1 a : -l -x A=3 -genv C 4 -n 2 b : --wdir v c");
    let env: Vec<_> = job.apps.iter().map(|app| variables(app).join(" ")).collect();
    assert_eq!(env, ["A=1 C=4 B=2", "A=1 C=4 A=3", "A=1 C=4"]);
    let ranks: Vec<_> = job.apps.iter().map(|app| app.ranks.map(NonZeroU32::get)).collect();
    assert_eq!(ranks, [Some(1), Some(2), None]);
    let folders: Vec<_> = job.apps.iter().map(|app| app.wdir.clone().unwrap().into_os_string()).collect();
    assert_eq!(folders, ["w", "w", "v"]);

    place().refuses("a : -n 1 b", &["`a` needs its own -n"]);
    place().refuses("-n 1 a :", &["a program on each side"]);
    place().refuses("-n 1 a : --bind-to none b", &["`--bind-to` holds for the whole job"]);
    place().refuses("-n 1048576 a : -n 1 b", &["1,048,576"]);
}

#[test]
fn an_app_file_is_the_programs_between_colons() {
    let place = place().file("apps", "# two\r\n-np 1 -H x a 'b c'\r\n\r\n-np 2 -H y -x A=1 d # last\r\n");
    assert_eq!(place.job("-l --app apps"), place.job("-l -np 1 -H x a 'b c' : -np 2 -H y -x A=1 d"));
    place.refuses("--app apps a", &["--app: ", "remove"]);
    place.refuses("-n 3 --app apps", &["-n: ", "its line"]);
    place.clone().file("apps", "-n 1 a\n-n x b").refuses("--app apps", &["apps:2: `x`"]);
    place.clone().file("apps", "-n 1 a\n-n 2").refuses("--app apps", &["apps:2: ", "a program"]);
    place.file("apps", "--app apps a").refuses("--app apps", &["apps:1: "]);
}

#[test]
fn no_spelling_has_two_meanings() {
    let own =
        options::all().flat_map(|option| [Some(option.long.to_owned()), option.short.map(String::from)]).flatten();
    let mut seen = HashSet::new();
    for name in own.chain(options::peer_spellings().map(str::to_owned)) {
        assert!(seen.insert(name.clone()), "{name}");
    }
}
