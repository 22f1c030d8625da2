//! Jobs for the tests.

use std::num::NonZeroU32;

use rlaunch_spec::{App, Host, JobSpec};

/// A program with that many ranks; 0 leaves the count open.
pub fn app(ranks: u32) -> App {
    App { argv: vec!["app".into()], ranks: NonZeroU32::new(ranks), hosts: Vec::new(), env: Vec::new(), wdir: None }
}

/// A job on hosts `n1`, `n2`... with these slots; 0 is a bare name.
pub fn job(ranks: u32, slots: &[u32]) -> JobSpec {
    let host = |(number, &slots)| Host { slots: NonZeroU32::new(slots), ..Host::bare(format!("n{number}")) };
    JobSpec { apps: vec![app(ranks)], hosts: (1..).zip(slots).map(host).collect(), ..JobSpec::default() }
}
