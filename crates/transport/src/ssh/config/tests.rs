//! The reader against `ssh -G`.

use std::fs;

use super::*;

const CONFIG: &str = r#"
# Comments, odd spacing, quotes and both separators.
Include DIR/parts/*.conf
Host alias	other-?
  HostName=%h.Example.org   # trailing
  Port = 2200
  IdentityFile "~/keys/my key" 
  IdentityFile ~/keys/%r@%h
Host n* !n2
  User worker
  ProxyJump me@gate:23,inner
  ProxyCommand ignored
  Include DIR/nested
Host n2
  ProxyCommand nc -X connect %h %p # kept
  StrictHostKeyChecking accept-new
  UserKnownHostsFile /a /b
Match host *.example.org !user root,nobody
  HostKeyAlias Shared
Match originalhost n3 user worker
  Port 3
  ControlPath /run/%C-%r-%n
Match final host *.example.org
  ConnectTimeout 7
Host *.example.org
  HashKnownHosts yes
Host *
  GSSAPIAuthentication yes
  PasswordAuthentication no
  Port 2222
"#;

fn target(name: &str, user: Option<&str>, port: Option<u16>) -> Target {
    Target { name: name.into(), user: user.map(Into::into), port }
}

fn write(path: PathBuf, text: &str) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, text).unwrap();
    fs::set_permissions(&path, std::os::unix::fs::PermissionsExt::from_mode(0o644)).unwrap();
    path
}

/// Without what `ssh -G` fills in from its own build.
fn comparable(profile: Profile) -> String {
    let any = AlgorithmList::default;
    let defaults = profile.identity_files.iter().any(|file| file.ends_with("id_rsa"));
    let profile = Profile {
        key_exchanges: any(),
        ciphers: any(),
        macs: any(),
        host_key_algorithms: any(),
        authority_algorithms: any(),
        user_key_algorithms: any(),
        identity_files: if defaults { Vec::new() } else { profile.identity_files },
        ..profile
    };
    format!("{profile:#?}")
}

#[tokio::test]
async fn files_are_read_as_openssh_reads_them() {
    let folder = tempfile::tempdir().unwrap();
    let text = CONFIG.replace("DIR", folder.path().to_str().unwrap());
    write(folder.path().join("parts/1.conf"), "Host early\r\n  Port 1\r\n  ProxyJump none\r\n");
    write(folder.path().join("parts/.hidden.conf"), "Port 9\n");
    write(folder.path().join("nested"), "IdentitiesOnly yes\nHost *\n  BatchMode yes\nHost n1\n  AddressFamily inet\n");
    let path = write(folder.path().join("config"), &text);
    let files = Files::load(&path, &folder.path().join("absent"));

    for name in ["alias", "other-1", "n1", "n2", "n3", "early", "Plain"] {
        for (user, port, options) in [(None, None, vec![]), (Some("ann"), Some(5), vec!["Port=6", "CheckHostIP yes"])] {
            let (target, options) = (target(name, user, port), Vec::from_iter(options.into_iter().map(String::from)));
            let mut ssh = Command::new("ssh");
            ssh.arg("-F").arg(&path);
            let theirs = comparable(query(ssh, &target, &options).await.unwrap());
            assert_eq!(comparable(files.profile(&target, &options).unwrap()), theirs, "{target:?}");
        }
    }
}

#[test]
fn doubts_are_named_and_only_where_they_apply() {
    let folder = tempfile::tempdir().unwrap();
    let doubt = |text: &str, name: &str| {
        let files = Files::load(&write(folder.path().join("config"), text), Path::new("/nonexistent"));
        files.profile(&target(name, None, None), &[]).err()
    };
    assert_eq!(doubt("Host a\n Novelty yes\n", "b"), None);
    assert!(doubt("Host a\n Novelty yes\n", "a").unwrap().ends_with("config line 2"));
    assert_eq!(doubt("Match host a exec true\n", "b"), None);
    assert_eq!(doubt("Match host a exec true\n", "a").unwrap(), "Match exec");
    assert_eq!(doubt("Port many\n", "a").unwrap(), "port many");
    assert!(doubt("CanonicalizeHostname yes\n", "a").is_some());
    assert!(doubt("Include config\n", "a").is_some());
}

#[test]
fn names_that_could_become_options_or_commands_are_refused() {
    for name in ["-oProxyCommand=x", "a;b", "a b", "$(x)", "a`x`", ""] {
        assert!(!is_plain_word(name, "$"), "{name}");
    }
    assert!(is_plain_word("job.1-worker_0", "$") && is_plain_word("fe80::1%eth0", "$"));
}
