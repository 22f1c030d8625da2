//! What the targets for command lines and files share.

use std::ffi::OsString;
use std::io::ErrorKind;
use std::path::Path;

use rlaunch_spec::{CommandLine, JobSpec, MAX_HOSTS, Surroundings, resolve};

/// The job of `words`, where the only file is `f` and holds `contents`. Asserts what every job promises.
pub fn job(words: impl IntoIterator<Item = impl Into<OsString>>, contents: &[u8]) -> Option<JobSpec> {
    let read = |path: &Path| if path == "f" { Ok(contents.to_vec()) } else { Err(ErrorKind::NotFound.into()) };
    let surroundings = Surroundings { variables: [("HOME".into(), "/home/u".into())].into(), read: &read };
    let line = CommandLine::parse(words.into_iter().map(Into::into).collect(), &surroundings);
    let job = line.and_then(|line| resolve(line, &surroundings));
    let job = job.inspect_err(|error| assert!(!error.to_string().is_empty())).ok()?;

    assert!((1..=MAX_HOSTS).contains(&job.hosts.len()));
    for host in &job.hosts {
        assert!(!host.name.is_empty() && !host.name.starts_with('-'));
        assert!(host.name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-:%".contains(&byte)));
    }
    for app in &job.apps {
        assert!(!app.argv.is_empty() && app.hosts.iter().all(|(host, _)| (*host as usize) < job.hosts.len()));
    }
    Some(job)
}
