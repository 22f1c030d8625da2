//! `rlaunch doctor`.

use crate::support::{Cmd, Lab, Mpi, Sandbox, repository};

#[test]
fn lab_a_sound_cluster_has_no_faults() {
    let lab = Lab::builder(3).decoy().start();
    lab.hostfile("slaves", 2);
    let checked = lab.rlaunch("doctor -f slaves").arg(Mpi::named("ompi4").hello()).run();
    checked
        .success()
        .stdout_has("\nn[1-3]  ")
        .stdout_has("eth0 10.77.0.0/16")
        .stdout_has("libmpi.so.40")
        .stdout_has("No faults on 3 hosts");
    assert_eq!(lab.rlaunch("doctor --json -f slaves").run().success().json()["hosts"][2]["interface"], "eth0");
    assert_eq!(lab.files("n1"), [""; 0]);
    lab.assert_clean();
}

#[test]
fn lab_every_fault_is_listed_at_once_with_its_remedy() {
    let lab = Lab::start(8);
    lab.hostfile("slaves", 1);
    lab.write("app.c", "int part(void); int main(void) { return part() + VERSION; }");
    lab.write("mpi.c", "int part(void) { return VERSION; }");
    let build = "for v in 0 1; do cc -DVERSION=$v -shared -fPIC -Wl,-soname,libmpi.so.12 -o libmpi.so.$v mpi.c; \
        cc -DVERSION=$v -o app$v app.c libmpi.so.0; done";
    lab.shell("head", build).run().success();
    for node in lab.nodes() {
        lab.shell(&node, "mkdir /tmp/work /tmp/app; cp app0 /tmp/app/app; cp libmpi.so.0 /tmp/app/libmpi.so.12")
            .run()
            .success();
    }
    lab.stop_sshd("n1");
    lab.shell("n2", "rmdir /tmp/work; rm /tmp/app/libmpi.so.12").run().success();
    lab.shell("n3", "rm /tmp/app/app").run().success();
    lab.shell("n4", "cp app1 /tmp/app/app").run().success();
    lab.shell("n5", "cp libmpi.so.1 /tmp/app/libmpi.so.12").run().success();
    let wall = "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; \
        add rule inet wall in tcp flags == syn tcp dport != 22 drop'";
    lab.root("n6", wall).run().success();
    lab.root("n7", "mount -t tmpfs tmpfs /sys/class && mkdir -p /sys/class/infiniband/mlx5_0").run().success();

    let doctor = "ulimit -Sl 64; LD_LIBRARY_PATH=/tmp/app rlaunch doctor -f slaves --wdir /tmp/work";
    let report = lab.shell("head", &format!("{doctor} --json /tmp/app/app")).run().status(1).json();
    let faults = report["faults"].as_array().unwrap();
    let expected = [
        ("n1", "cannot connect"),
        ("n2", "cannot work in the folder"),
        ("n2", "needs libmpi.so.12"),
        ("n3", "was not found"),
        ("n4", "app is /tmp/app/app (SHA-256"),
        ("n5", "libmpi.so.12 is /tmp/app/libmpi.so.12 (SHA-256"),
        ("n6", "cannot connect to any of its addresses"),
        ("n7", "may lock only 64.00 KiB"),
    ];
    for (host, cause) in expected {
        let fits = |fault: &serde_json::Value| {
            fault["hosts"] == serde_json::json!([host]) && fault["cause"].as_str().unwrap().contains(cause)
        };
        assert!(
            faults.iter().any(|fault| fits(fault) && fault["remedy"].is_string()),
            "no {cause:?} on {host} in {report:#}"
        );
    }
    assert_eq!(faults.len(), expected.len(), "{report:#}");
    lab.shell("head", &format!("{doctor} /tmp/app/app"))
        .run()
        .status(1)
        .stdout_has("\nn3: /tmp/app/app was not found")
        .stdout_has("8 faults on 8 hosts");
}

#[test]
fn lab_gpus_and_drivers_are_compared_and_cuda_is_tried() {
    let lab = Lab::start(4);
    lab.write("slaves", "n[1-4]\n");
    let compile =
        |name: &str, source| Cmd::tool("cc").line("-shared -fPIC -o").arg(lab.home().join(name)).arg(source).run();
    compile("libnvidia-ml.so.1", repository("tests/binding/nvml.c")).success();
    let cuda = "#include <stdlib.h>\nint cuInit(unsigned f) { return getenv(\"FAKE_CUDA\") ? 999 : f; }\n\
        int cuDeviceGetCount(int *n) { *n = 2; return 0; }\nint cuDevicePrimaryCtxRetain(void **c, int d) { return !c; }";
    compile("libcuda.so.1", lab.write("cuda.c", cuda)).success();
    let nodes = "export LD_LIBRARY_PATH=~ FAKE_GPUS=..\ncase $(hostname) in n3) FAKE_GPUS=.p FAKE_DRIVER=550.1; export FAKE_DRIVER;; n4) export FAKE_CUDA=1;; esac";
    lab.write(".bashrc", nodes);
    let report = lab.rlaunch("doctor -f slaves").run();
    report
        .status(1)
        .stdout_has("works")
        .stdout_has("n3: GPU 1 is in prohibited")
        .stdout_has("n3: 1 usable GPUs, but 2");
    report
        .stdout_has("n3: the NVIDIA driver is 550.1")
        .stdout_has("n4: CUDA cannot make a context (error 999)")
        .stdout_has("4 faults");
}

#[test]
fn this_machine_is_checked_when_no_host_is_named() {
    let sandbox = Sandbox::new();
    sandbox.rlaunch("doctor --wdir /absent").run().status(1).stdout_has("cannot work in the folder /absent");
    sandbox.rlaunch("doctor").run().success().stdout_has("No faults on 1 host.");
    sandbox
        .rlaunch("doctor -n 9999 absent")
        .run()
        .status(1)
        .stdout_has("absent was not found")
        .stdout_has("--oversubscribe");
}

#[test]
fn lab_scripts_and_options_are_checked_as_a_launch_would_use_them() {
    let lab = Lab::start(2);
    lab.shell("n1", "echo 'print(1)' >/tmp/train.py").run().success();
    lab.shell("n2", "echo 'print(2)' >/tmp/train.py").run().success();
    let cases = [
        ("python3 /tmp/train.py", "n2: /tmp/train.py is /tmp/train.py (SHA-256"),
        ("--cpus-per-rank 5000 true", "--cpus-per-rank"),
        ("--pmix-lib /absent.so true", "n[1-2]: /absent.so was not found"),
        ("--iface ib0 true", "n[1-2]: no interface that --iface names"),
    ];
    for (line, fault) in cases {
        lab.rlaunch("doctor -H n1:1,n2:1")
            .line(line)
            .run()
            .status(1)
            .stdout_has(fault)
            .stdout_has("1 fault on 2 hosts");
    }
}
