//! A real OpenSSH server on loopback, run as whoever runs the tests.

use std::fs;
use std::net::TcpListener;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{Cmd, Running, files, processes, wait_until};

/// An sshd with its own port, Ed25519 keys and home folder.
///
/// [`Sshd::path`] leads to its files, which a test may change: `host_key`, `user_key`, their `.pub` halves,
/// `authorized_keys`, `known_hosts`, and `home`, the `HOME` of its logins.
pub struct Sshd {
    _server: Running,
    port: u16,
    dir: TempDir,
}

impl Sshd {
    /// Starts it with these lines of `sshd_config`, which win over the defaults. `{dir}` in a line is its folder.
    pub fn start(config: &[&str]) -> Self {
        let dir = TempDir::with_prefix("rl-sshd-").unwrap();
        let path = |name: &str| dir.path().join(name);
        for key in ["host_key", "user_key"] {
            Cmd::tool("ssh-keygen").line("-q -t ed25519 -N '' -C '' -f").arg(path(key)).run().success();
        }
        fs::copy(path("user_key.pub"), path("authorized_keys")).unwrap();
        fs::create_dir(path("home")).unwrap();
        fs::create_dir(path("tmp")).unwrap();
        if rustix::process::geteuid().is_root() {
            fs::create_dir_all("/run/sshd").unwrap();
        }
        fs::write(path("sshd_config"), configuration(dir.path(), config)).unwrap();

        // Another test may take the port between our choosing it and sshd's binding it.
        let (server, port) = (0..5)
            .find_map(|_| listen(dir.path()))
            .unwrap_or_else(|| panic!("sshd did not start:\n{}", files::read(&path("log"))));
        fs::write(path("known_hosts"), format!("[127.0.0.1]:{port} {}", files::read(&path("host_key.pub")))).unwrap();
        Self { _server: server, port, dir }
    }

    /// The port it listens on, at 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// One of its files.
    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.path().join(name)
    }

    /// The `ssh_config` settings, as `Key=Value`, under which every host name leads here and the login works.
    pub fn settings(&self) -> Vec<String> {
        vec![
            "HostName=127.0.0.1".to_owned(),
            format!("Port={}", self.port),
            format!("IdentityFile={}", self.path("user_key").display()),
            "IdentitiesOnly=yes".to_owned(),
            format!("UserKnownHostsFile={}", self.path("known_hosts").display()),
            "GlobalKnownHostsFile=/dev/null".to_owned(),
        ]
    }

    /// [`Sshd::settings`] as `--ssh-option` arguments for rlaunch.
    pub fn options(&self) -> Vec<String> {
        self.options_with(&[])
    }

    /// The same with more `Key=Value` settings, each in place of ours with that key.
    pub fn options_with(&self, changes: &[&str]) -> Vec<String> {
        let same_key = |a: &str, b: &str| a.split('=').next() == b.split('=').next();
        let kept = self.settings().into_iter().filter(|ours| !changes.iter().any(|change| same_key(change, ours)));
        let settings = changes.iter().map(ToString::to_string).chain(kept);
        settings.flat_map(|setting| ["--ssh-option".to_owned(), setting]).collect()
    }

    /// What it has logged.
    pub fn log(&self) -> String {
        files::read(&self.path("log"))
    }

    /// How many logins it has accepted.
    pub fn logins(&self) -> usize {
        self.log().lines().filter(|line| line.starts_with("Accepted ")).count()
    }
}

impl Drop for Sshd {
    fn drop(&mut self) {
        processes::kill_tied_to(self.dir.path());
    }
}

/// sshd keeps the first value of a setting, and a `Match` block runs to the end of the file.
fn configuration(dir: &Path, extra: &[&str]) -> String {
    const DEFAULTS: &[&str] = &[
        "ListenAddress 127.0.0.1",
        "HostKey {dir}/host_key",
        "AuthorizedKeysFile {dir}/authorized_keys",
        "PidFile {dir}/pid",
        "SetEnv HOME={dir}/home TMPDIR={dir}/tmp",
        "PermitUserRC no",
        "UsePAM no",
        "StrictModes no",
        "PasswordAuthentication no",
        "KbdInteractiveAuthentication no",
    ];
    let (global, blocks) = extra.split_at(extra.iter().take_while(|line| !line.starts_with("Match")).count());
    [global, DEFAULTS, blocks, &[""]].concat().join("\n").replace("{dir}", dir.to_str().unwrap())
}

fn listen(dir: &Path) -> Option<(Running, u16)> {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let sshd = Cmd::tool("/usr/sbin/sshd").line(&format!("-D -p {port} -f")).arg(dir.join("sshd_config"));
    let mut server = sshd.arg("-E").arg(dir.join("log")).spawn();
    wait_until("sshd listens or exits", || dir.join("pid").exists() || !server.is_running());
    server.is_running().then_some((server, port))
}
