//! Chooses the port that agents call. A site that sets `SrunPortRange` may have a firewall on all others.

use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::{fs, io};

/// Where slurm.conf is, if `SLURM_CONF` does not say. The second is a node's copy at a site that shares no such file.
const CONFIGURATIONS: [&str; 2] = ["/etc/slurm/slurm.conf", "/run/slurm/conf/slurm.conf"];

/// Calls `listen` with ports of the site's range until one is free, or with 0 if it has none.
pub(super) fn open<T>(listen: impl Fn(u16) -> io::Result<T>) -> io::Result<T> {
    let mut files = std::env::var_os("SLURM_CONF").map(PathBuf::from).into_iter().chain(CONFIGURATIONS.map(Into::into));
    let text = files.find_map(|file| fs::read(file).ok()).unwrap_or_default();
    let mut ports: Vec<u16> = range(&String::from_utf8_lossy(&text)).into_iter().flatten().collect();
    fastrand::shuffle(&mut ports);
    ports.into_iter().find_map(|port| listen(port).ok()).map_or_else(|| listen(0), Ok)
}

fn range(configuration: &str) -> Option<RangeInclusive<u16>> {
    let settings = configuration.lines().filter_map(|line| line.split('#').next()?.split_once('='));
    let (_, range) = settings.rev().find(|(key, _)| key.trim().eq_ignore_ascii_case("SrunPortRange"))?;
    let (first, last) = range.trim().split_once('-')?;
    Some(first.parse().ok()?..=last.parse().ok()?)
}
