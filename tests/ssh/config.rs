//! ssh_config, and the routes it describes.

use super::bench::{Bench, CLIENTS, assert_ran, assert_refused};
use crate::support::Lab;

#[test]
fn lab_aliases_includes_and_matches_need_no_ssh_process() {
    let lab = Lab::start(2);
    lab.shell("head", "mv .ssh/id_ed25519 .ssh/n1.key; cp .ssh/n1.key .ssh/n2.key").run().success();
    lab.write(
        ".ssh/config",
        "Include conf.d/*\nMatch host n? user lab\n IdentityFile ~/.ssh/%h.key\nHost *\n User nobody\n",
    );
    lab.write(".ssh/conf.d/work", "Host first\n HostName n1\n User lab\nHost second\n HostName n2\n Port 1\n");
    lab.write("hosts", "first slots=1\nlab@second slots=1 port=22\n");
    lab.root("head", "mount --bind /usr/bin/false /usr/bin/ssh").run().success();
    lab.rlaunch("-f hosts hostname").run().success().lines_are(&["n1", "n2"]);
}

#[test]
fn lab_match_exec_and_mistakes_are_left_to_ssh() {
    let lab = Lab::start(2);
    lab.write(".ssh/config", "Match exec \"test %h = node\"\n HostName n2\n");
    lab.rlaunch("--transport ssh -H node:1,n1:1 hostname").run().success().lines_are(&["n1", "n2"]);
    lab.write(".ssh/config", "Host n1\n Prot 22\n");
    assert_refused(&lab.rlaunch("-H n1:1 true").run(), "line 2: Bad configuration option: prot");
}

#[test]
fn lab_hosts_behind_jump_hosts_share_one_login_to_each() {
    let lab = Lab::start(4);
    lab.root("head", "ip route add unreachable 10.77.0.4; ip route add unreachable 10.77.0.5").run().success();
    assert_refused(&lab.rlaunch("-H n3:1 true").run(), "cannot connect to port 22");
    lab.write(".ssh/config", "Host gate\n HostName n1\nHost n3 n4 lost\n ProxyJump gate,lab@n2:22\n");
    lab.rlaunch("-H n3:1,n4:1 hostname").run().success().lines_are(&["n3", "n4"]);
    assert_eq!((lab.logins("n1"), lab.logins("n2")), (1, 1));
    lab.rlaunch("--transport openssh -H n3:1,n4:1 hostname").run().success().lines_are(&["n3", "n4"]);
    assert_refused(&lab.rlaunch("-H lost:1 true").run(), "the jump host cannot open a connection");
    lab.stop_sshd("n1");
    assert_refused(&lab.rlaunch("-H n3:1 true").run(), "jump host gate: cannot connect to port 22");
    lab.write(".ssh/config", "ProxyJump n2\n");
    assert_refused(&lab.rlaunch("-H n3:1 true").run(), "ProxyJump leads in a circle");
    lab.assert_no_processes();
}

#[test]
fn settings_for_interactive_sessions_leave_the_link_alone() {
    let bench = Bench::new(&[]);
    for client in CLIENTS {
        assert_ran(&bench.run(client, &["RequestTTY=force", "RemoteCommand=tmux", "StdinNull=yes"]));
    }
}

#[test]
fn a_jump_host_is_not_flooded() {
    let bench = Bench::new(&[]);
    let path = bench.wrap_ssh(&bench.sshd.settings().join("\n"));
    let outcome = bench.launch("auto", "n[1-24]:1", &["ProxyJump=gate"]).env("PATH", path).run();
    outcome.success().lines_are(&["ok"; 24]);
    assert_eq!((bench.sshd.logins(), bench.system_sessions()), (25, 0));
    assert!(!bench.sshd.log().contains("MaxStartups"));
}

#[test]
fn a_proxy_command_carries_the_connection() {
    let bench = Bench::new(&[]);
    let options = bench.sshd.settings().iter().map(|setting| format!(" -o{setting}")).collect::<String>();
    assert_ran(&bench.run("ssh", &[&format!("ProxyCommand=ssh{options} -W %h:%p gate")]));
    assert_eq!(bench.sshd.logins(), 2);
    for transport in ["ssh", "auto"] {
        assert_refused(&bench.run(transport, &["ProxyCommand=sh -c 'echo no way to %n >&2; exit 3'"]), "no way to a");
    }
    bench.sandbox.assert_no_processes();
}

#[test]
fn the_built_in_client_needs_no_ssh_installed() {
    let bench = Bench::new(&[]);
    let path = format!("{}/../bin", bench.sandbox.home().display());
    let run = |transport| {
        let words = bench.words(transport, "a:1", &[]).into_iter().map(|word| word.replace("echo", "/bin/echo"));
        bench.sandbox.command("").args(words).env("PATH", &path).run()
    };
    assert_ran(&run("auto"));
    assert_refused(&run("openssh"), "install OpenSSH's client");
}
