//! The choice of network.

use crate::support::{Lab, Mpi};

const SHOW: &str = "sh -c 'echo $GLOO_SOCKET_IFNAME $MASTER_ADDR'";

/// Gives both nodes of a lab an interface `name` on `prefix`N/24, which joins them if `wired`.
fn add_network(lab: &Lab, name: &str, prefix: &str, wired: bool) {
    let n2 = std::fs::read_to_string(lab.dir().join("pids/n2")).unwrap();
    if wired {
        lab.root("n1", &format!("ip link add {name} type veth peer name {name} netns {}", n2.trim())).run().success();
    }
    for node in 1..=2 {
        let dead_end = if wired {
            String::new()
        } else {
            format!("ip link add {name} type veth peer name {name}x; ip link set {name}x up;")
        };
        let script = format!("{dead_end} ip addr add {prefix}{node}/24 dev {name} && ip link set {name} up");
        lab.root(&format!("n{node}"), &script).run().success();
    }
    for node in lab.nodes() {
        lab.root(&node, &format!("until grep -qx up /sys/class/net/{name}/operstate; do sleep 0.02; done"))
            .run()
            .success();
    }
}

#[test]
fn lab_a_docker_bridge_on_every_node_needs_no_option() {
    let lab = Lab::builder(3).decoy().start();
    lab.hostfile("slaves", 2);
    for mpi in Mpi::installed().into_iter().filter(|mpi| *mpi != Mpi::named("mpich4")) {
        lab.rlaunch("-n 6 --hostfile slaves").arg(mpi.hello()).run().success().stdout_is("size=6 sum=15 nodes=3\n");
    }
    lab.rlaunch("-v -H n1:1,n2:1")
        .line(SHOW)
        .run()
        .success()
        .lines_are(&["eth0 10.77.0.2"; 2])
        .stderr_has("n[1-2]: using eth0");
}

#[test]
fn lab_a_network_that_leads_nowhere_is_passed_over_for_one_that_works() {
    let lab = Lab::start(2);
    add_network(&lab, "dead0", "10.1.0.", false);
    lab.rlaunch("-H n1:1,n2:1").line(SHOW).run().success().lines_are(&["eth0 10.77.0.2"; 2]).stderr_is("");
    add_network(&lab, "live0", "10.2.0.", true);
    lab.rlaunch("-H n1:1,n2:1").line(SHOW).run().success().lines_are(&["live0 10.2.0.1"; 2]).stderr_is("");
    for iface in ["eth0", "10.77.0.0/16"] {
        lab.rlaunch("-H n1:1,n2:1 --iface").arg(iface).line(SHOW).run().success().lines_are(&["eth0 10.77.0.2"; 2]);
    }
    lab.rlaunch("-H n1:1,n2:1 --iface ib0 true")
        .run()
        .status(125)
        .stderr_has("n[1-2]: no interface called ib0")
        .stderr_has("live0");
}

#[test]
fn lab_with_only_the_ssh_port_open_a_job_runs_with_a_warning() {
    let lab = Lab::start(2);
    add_network(&lab, "live0", "10.2.0.", true);
    let wall = "nft 'add table inet wall; add chain inet wall in { type filter hook input priority 0; }; \
        add rule inet wall in tcp flags == syn tcp dport != 22 iifname != lo drop'";
    for host in ["head", "n1", "n2"] {
        lab.root(host, wall).run().success();
    }
    let job = lab.rlaunch("-H n1:1,n2:1").line(SHOW).run();
    job.success().lines_are(&["eth0 10.77.0.2"; 2]).stderr_has("n[1-2]: a peer could not connect");
}

#[test]
fn lab_an_ipv6_only_cluster_works() {
    let lab = Lab::start(2);
    for (number, host) in ["head", "n1", "n2"].into_iter().enumerate() {
        lab.root(host, &format!("ip -4 addr flush dev eth0 && ip addr add fd77::1{number}/64 dev eth0 nodad"))
            .run()
            .success();
    }
    lab.write("slaves", "fd77::11 slots=1\nfd77::12 slots=1\n");
    let job = lab.rlaunch("--ssh-option StrictHostKeyChecking=accept-new -q -f slaves").line(SHOW).run();
    job.success().lines_are(&["eth0 fd77::11"; 2]);
}

#[test]
fn lab_the_master_port_is_free_on_the_first_node_and_its_peers_reach_it() {
    let lab = Lab::builder(2).decoy().start();
    lab.script(
        "meet",
        "#!/usr/bin/python3\nimport os, socket, time\nmaster = os.environ['MASTER_ADDR'], int(os.environ['MASTER_PORT'])\n\
         assert master[1] < 32768\nif os.environ['RANK'] == '0':\n    print(socket.create_server(master).accept()[1][0])\n\
         else:\n    while socket.socket().connect_ex(master): time.sleep(0.05)\n",
    );
    lab.rlaunch("-H n2:1,n1:1 ./meet").run().success().stdout_is("10.77.0.2\n");
}
