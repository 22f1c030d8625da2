//! Tests of the whole crate, from words, variables and file contents to a job or a message.

mod command_line;
mod gpu_mask;
mod hostfile;
mod hosts;
mod properties;
mod settings;
mod slurm;

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use crate::{App, CommandLine, Host, JobSpec, Surroundings, resolve};

/// Variables and files to read a command line in.
#[derive(Clone, Default)]
struct Place {
    variables: Vec<(String, String)>,
    files: HashMap<PathBuf, Vec<u8>>,
}

fn place() -> Place {
    Place::default().variable("HOME", "/home/u")
}

impl Place {
    fn variable(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    fn file(mut self, path: &str, contents: impl AsRef<[u8]>) -> Self {
        self.files.insert(path.into(), contents.as_ref().to_vec());
        self
    }

    fn read_words(&self, words: Vec<String>) -> Result<JobSpec, String> {
        let surroundings = Surroundings {
            variables: self.variables.iter().map(|(name, value)| (name.into(), value.into())).collect(),
            read: &|path: &Path| self.files.get(path).cloned().ok_or(ErrorKind::NotFound.into()),
        };
        let line = CommandLine::parse(words.into_iter().map(Into::into).collect(), &surroundings);
        line.and_then(|line| resolve(line, &surroundings)).map_err(|error| error.to_string())
    }

    fn read(&self, line: &str) -> Result<JobSpec, String> {
        self.read_words(shlex::split(line).unwrap())
    }

    #[track_caller]
    fn job(&self, line: &str) -> JobSpec {
        self.read(line).unwrap_or_else(|error| panic!("{line}: {error}"))
    }

    /// The hosts as `user@name#port:slots/max_slots`, with only the parts that are known.
    #[track_caller]
    fn hosts(&self, line: &str) -> String {
        self.job(line).hosts.iter().map(show_host).collect::<Vec<_>>().join(" ")
    }

    /// Asserts that `line` is refused with a message that holds each of `parts`.
    #[track_caller]
    fn refuses(&self, line: &str, parts: &[&str]) {
        match self.read(line) {
            Ok(job) => panic!("{line}: expected {parts:?}, got {:?}", job.hosts.iter().take(5).collect::<Vec<_>>()),
            Err(message) => assert!(parts.iter().all(|part| message.contains(part)), "{line}: {message}"),
        }
    }
}

fn show_host(host: &Host) -> String {
    let user = host.user.as_ref().map(|user| format!("{user}@"));
    let port = host.port.map(|port| format!("#{port}"));
    let slots = host.slots.map(|slots| format!(":{slots}"));
    let most = host.max_slots.map(|most| format!("/{most}"));
    [user, Some(host.name.clone()), port, slots, most].into_iter().flatten().collect()
}

fn variables(app: &App) -> Vec<String> {
    app.env.iter().map(|(name, value)| format!("{}={}", name.display(), value.display())).collect()
}
