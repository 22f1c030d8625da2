//! Checks the value of one option and records it.

use std::ffi::OsStr;
use std::num::NonZeroU32;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use rlaunch_bind::{GpusPerRank, VisibleGpus};

use super::{Export, Layer, Settings};
use crate::hosts::HostSource;
use crate::options::{Given, Key, table, value};
use crate::{MapBy, Problem, Stdin, Surroundings, Transport};

impl Settings {
    pub(crate) fn apply(&mut self, given: &Given, surroundings: &Surroundings) -> Result<(), Problem> {
        let text = given.value.to_string_lossy();
        let text = text.trim();
        let (job, layer) = (&mut self.job, self.layer);
        let on = || value::switch(text);
        let path = || match given.value.as_bytes() {
            [] => Err(Problem::Expected(text.into(), "a path")),
            _ => Ok(Some(PathBuf::from(&given.value))),
        };
        if given.key == Key::GpusPerRank || (given.key, text) == (Key::Processes, "cpu") {
            self.gpus_per_rank_layer = Some(layer);
        }
        match given.key {
            Key::Ranks => self.ranks = Some(value::ranks(text)?),
            Key::PerNode => (job.per_node, self.ignore_slots) = (Some(value::ranks(text)?), false),
            Key::Hostfile | Key::Host => {
                if self.hosts.layer < layer {
                    self.hosts = HostSource { layer, ..HostSource::default() };
                }
                if given.key == Key::Host {
                    self.hosts.lists.push((text.to_owned(), given.origin.clone()));
                } else if std::mem::replace(&mut self.hosts.file, path()?).is_some_and(|other| other != given.value)
                    && layer == Layer::Flags
                {
                    return Err(Problem::Conflict("two hostfiles are given; join them into one"));
                }
            }
            Key::Exclude if text.contains(':') && text.parse::<std::net::IpAddr>().is_err() => {
                return Err(Problem::Unsupported(text.into(), "exclude whole hosts, and choose GPUs with --gpus"));
            }
            Key::Exclude if text.is_empty() => {}
            Key::Exclude => {
                self.exclude.push((text.split_whitespace().collect::<Vec<_>>().join(","), given.origin.clone(), layer))
            }
            Key::MapBy => super::mapping::map_by(text, job)?,
            Key::RankBy => {
                let order = match text {
                    "slot" | "core" | "fill" => MapBy::Slot,
                    "node" => MapBy::Node,
                    _ => return Err(Problem::NoSuchChoice(text.into(), table::MAP_BY)),
                };
                self.rank_by = Some((order, given.origin.clone()));
            }
            Key::Oversubscribe => job.oversubscribe = on()?,

            Key::GpusPerRank if text == "all" => job.policy.gpus_per_rank = GpusPerRank::All,
            Key::GpusPerRank => {
                let count =
                    value::number(text).map_err(|_| Problem::Expected(text.into(), "a whole number or `all`"))?;
                job.policy.gpus_per_rank = GpusPerRank::Count(count);
            }
            Key::Gpus => (job.policy.gpus, self.gpus_layer) = (Some(value::indexes(text)?), Some(layer)),
            Key::VisibleGpus => {
                self.visible = Some((choice(text, table::VISIBLE_GPUS, [VisibleGpus::Own, VisibleGpus::All])?, layer));
            }
            Key::BindTo => super::mapping::bind_to(text, &mut job.policy)?,
            Key::CpusPerRank => job.policy.cpus_per_rank = Some(value::positive(text)?),
            Key::NoBind => job.policy.no_bind = on()?,

            Key::Torch => (job.torch, self.torch_layer) = (on()?, layer),
            Key::Module | Key::NoPython | Key::Standalone if !on()? => {}
            Key::Module => (job.torch, self.torch_layer, self.module) = (true, layer, true),
            Key::NoPython => (job.torch, self.torch_layer, self.no_python) = (true, layer, true),
            Key::Standalone => {
                (job.torch, self.torch_layer, self.standalone) = (true, layer, true);
                self.nodes = Some((NonZeroU32::MIN, given.origin.clone()));
            }
            Key::Processes if matches!(text, "gpu" | "xpu" | "auto" | "cpu") => {
                (job.per_node, self.ignore_slots) = (None, true);
                if text == "cpu" {
                    job.policy.gpus_per_rank = GpusPerRank::Count(0);
                }
            }
            // torchrun starts as many processes as it is told to, whatever the machine has.
            Key::Processes => (job.per_node, job.oversubscribe) = (Some(value::ranks(text)?), true),
            Key::Nodes => {
                let (least, most) = text.split_once(':').unwrap_or((text, text));
                if least != most {
                    return Err(Problem::Unsupported(
                        text.into(),
                        "a job has a fixed size; give one number, and see --max-restarts",
                    ));
                }
                self.nodes = Some((value::positive(most)?, given.origin.clone()));
            }
            Key::MasterPort if text == "0" => job.master_port = None,
            Key::MasterPort => job.master_port = Some(value::port(text)?),

            Key::Export | Key::OwnExport | Key::SharedExport => {
                self.exports.extend(exports(given, layer, surroundings)?)
            }
            Key::Prefix => job.prefix = path()?,
            Key::CleanEnv => job.clean_env = on()?,
            Key::PmixLib => job.pmix_lib = path()?,
            Key::Wdir => self.wdir = path()?,
            Key::PreloadBinary => job.preload_binary = on()?,
            Key::PreloadFiles => {
                let files = given.value.as_bytes().split(|byte| *byte == b',').filter(|file| !file.is_empty());
                job.preload_files.extend(files.map(|file| PathBuf::from(OsStr::from_bytes(file))));
            }

            Key::Label => job.label = on()?,
            Key::OutputDir => job.output_dir = path()?,
            Key::Stdin => {
                job.stdin = match text {
                    "all" => Stdin::All,
                    "none" => Stdin::None,
                    _ => Stdin::Rank(
                        text.parse().map_err(|_| Problem::Expected(text.into(), "a rank, `all` or `none`"))?,
                    ),
                };
            }

            Key::Timeout => job.lifetime.timeout = Some(value::duration(text)?).filter(|time| !time.is_zero()),
            Key::Grace => job.lifetime.grace = value::duration(text)?,
            Key::NodeTimeout => job.lifetime.node_timeout = value::positive_duration(text)?,
            Key::ConnectTimeout => job.lifetime.connect_timeout = value::positive_duration(text)?,
            Key::MaxRestarts => job.lifetime.max_restarts = value::number(text)?,
            Key::KeepGoing => job.lifetime.keep_going = on()?,

            Key::Iface => job.iface = Some(value::iface(text)?),
            Key::Transport => {
                use Transport::{Auto, Daemon, Openssh, Slurm, Ssh};
                job.transport = choice(text, table::TRANSPORTS, [Auto, Ssh, Openssh, Slurm, Daemon])?;
                self.transport_layer = layer;
            }
            Key::SshOption => {
                // SSH takes the first value of a key, so a stronger layer goes in front.
                job.ssh_options.insert(self.ssh_options_in_layer, value::ssh_option(text)?);
                self.ssh_options_in_layer += 1;
            }

            Key::DryRun => job.dry_run = on()?,
            Key::Json => job.json = on()?,
            Key::ReportBindings => job.report_bindings = on()?,
            Key::Topology => job.topology = path()?,
            Key::Verbose => {
                let more = text.parse::<u8>().or_else(|_| on().map(u8::from))?;
                job.verbosity = job.verbosity.max(0).saturating_add_unsigned(more);
            }
            Key::Quiet if on()? => job.verbosity = -1,
            // These have had their effect by now.
            Key::Quiet | Key::Mca | Key::App | Key::Config | Key::Help | Key::Version => {}
        }
        Ok(())
    }
}

/// The one of `values` that stands where `text` does in `names`.
fn choice<T, const N: usize>(text: &str, names: &'static [&'static str], values: [T; N]) -> Result<T, Problem> {
    let found = names.iter().zip(values).find(|(name, _)| name.eq_ignore_ascii_case(text));
    found.map(|(_, value)| value).ok_or_else(|| Problem::NoSuchChoice(text.into(), names))
}

/// The variables of `NAME=VALUE`, `NAME` or `PREFIX*`. A name that the launcher does not have gives none.
fn exports(given: &Given, layer: Layer, surroundings: &Surroundings) -> Result<Vec<Export>, Problem> {
    let mut halves = given.value.as_bytes().splitn(2, |byte| *byte == b'=');
    let (name, value) = (halves.next().unwrap_or_default(), halves.next());
    if name.is_empty()
        || name.starts_with(b"-")
        || name.iter().any(|byte| byte.is_ascii_whitespace() || b",/".contains(byte))
    {
        return Err(Problem::Expected(
            OsStr::from_bytes(name).into(),
            "the name of one variable, as NAME or NAME=VALUE",
        ));
    }
    if value.is_none() && matches!(name, b"ALL" | b"NONE" | b"NIL") {
        return Err(Problem::Unsupported(
            OsStr::from_bytes(name).into(),
            "ranks get every variable unless --clean-env is given",
        ));
    }
    let export = |name: &OsStr, value: &OsStr| Export {
        name: name.into(),
        value: value.into(),
        origin: given.origin.clone(),
        layer,
    };
    Ok(match (value, name.strip_suffix(b"*")) {
        (Some(value), _) => vec![export(OsStr::from_bytes(name), OsStr::from_bytes(value))],
        (None, Some(prefix)) => {
            let matching = surroundings.variables.iter().filter(|(name, _)| name.as_bytes().starts_with(prefix));
            matching.map(|(name, value)| export(name, value)).collect()
        }
        (None, None) => {
            let known = surroundings.variables.get_key_value(OsStr::from_bytes(name));
            known.map(|(name, value)| export(name, value)).into_iter().collect()
        }
    })
}
