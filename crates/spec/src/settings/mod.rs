//! Settings from every source, laid over one another: files, then variables, then flags.

mod apply;
mod file;
mod mapping;
mod source;

use std::ffi::OsString;
use std::io::ErrorKind::{self, NotADirectory, NotFound, PermissionDenied};
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use rlaunch_bind::VisibleGpus;

use crate::hosts::{HostSource, detect_scheduler};
use crate::options::{self, Given, Key};
use crate::{JobSpec, MapBy, Origin, Problem, SpecError, Surroundings};

/// The sources of settings, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layer {
    #[default]
    System,
    User,
    /// Other launchers' variables. This and the layers below it stand for every job.
    Standing,
    /// The file of `--config`.
    Config,
    Variables,
    Flags,
}

/// A variable for the ranks.
#[derive(Clone, Debug)]
pub(crate) struct Export {
    pub name: OsString,
    pub value: OsString,
    pub origin: Origin,
    pub layer: Layer,
}

/// The value of every option, before hosts and programs are resolved.
#[derive(Debug, Default)]
pub struct Settings {
    /// The job so far, which has neither programs nor hosts.
    pub job: JobSpec,
    pub(crate) ranks: Option<NonZeroU32>,
    pub(crate) hosts: HostSource,
    pub(crate) exclude: Vec<(String, Origin, Layer)>,
    pub(crate) nodes: Option<(NonZeroU32, Origin)>,
    pub(crate) exports: Vec<Export>,
    pub(crate) wdir: Option<PathBuf>,
    pub(crate) gpus_layer: Option<Layer>,
    pub(crate) gpus_per_rank_layer: Option<Layer>,
    pub(crate) transport_layer: Layer,
    pub(crate) module: bool,
    pub(crate) no_python: bool,
    pub(crate) standalone: bool,
    /// `--nproc-per-node` leaves the count to each node's hardware.
    pub(crate) ignore_slots: bool,
    visible: Option<(VisibleGpus, Layer)>,
    torch_layer: Layer,
    rank_by: Option<(MapBy, Origin)>,
    /// The layer being applied, and the number of SSH options that it has given.
    layer: Layer,
    ssh_options_in_layer: usize,
}

impl Settings {
    /// Lays `flags` over the `RLAUNCH_*` variables, and those over the settings files.
    pub fn gather(flags: &[Given], surroundings: &Surroundings) -> Result<Self, SpecError> {
        Self::gather_with(&[], flags, surroundings)
    }

    /// The same, with what other launchers' variables ask for.
    pub(crate) fn gather_with(
        peers: &[Given],
        flags: &[Given],
        surroundings: &Surroundings,
    ) -> Result<Self, SpecError> {
        let variables = variables(surroundings)?;
        let config = variables.iter().chain(flags).rfind(|given| given.key == Key::Config);
        let user_folder = surroundings.variable("XDG_CONFIG_HOME").map(PathBuf::from).filter(|path| path.is_absolute());
        let user_folder = user_folder.or_else(|| Some(Path::new(surroundings.variable("HOME")?).join(".config")));

        let mut settings = Self::default();
        settings.job.scheduler = detect_scheduler(surroundings);
        let mut lay = |layer, given: &[Given]| settings.lay(layer, given, surroundings);
        lay(Layer::System, &optional_file(Path::new("/etc/rlaunch/config.toml"), &[NotFound], surroundings)?)?;
        if let Some(folder) = user_folder {
            // After `sudo -u`, HOME may be another user's.
            let absent = [NotFound, NotADirectory, PermissionDenied];
            lay(Layer::User, &optional_file(&folder.join("rlaunch/config.toml"), &absent, surroundings)?)?;
        }
        lay(Layer::Standing, peers)?;
        if let Some(config) = config {
            lay(Layer::Config, &file::parse(Path::new(&config.value), surroundings)?)?;
        }
        lay(Layer::Variables, &variables)?;
        lay(Layer::Flags, flags)?;
        settings.finish()
    }

    fn lay(&mut self, layer: Layer, given: &[Given], surroundings: &Surroundings) -> Result<(), SpecError> {
        (self.layer, self.ssh_options_in_layer) = (layer, 0);
        if given.iter().any(|given| matches!(given.key, Key::Verbose | Key::Quiet)) {
            self.job.verbosity = 0;
        }
        given.iter().try_for_each(|given| self.apply(given, surroundings).map_err(|problem| problem.at(&given.origin)))
    }

    fn finish(mut self) -> Result<Self, SpecError> {
        self.job.policy.visible = match self.visible {
            Some((visible, layer)) if !self.job.torch || layer >= self.torch_layer => visible,
            _ if self.job.torch => VisibleGpus::All,
            _ => VisibleGpus::Own,
        };
        match &self.rank_by {
            // With a fixed number of ranks on each node, only their order is left to choose.
            Some((order, _)) if self.job.per_node.is_some() => self.job.map_by = *order,
            Some((order, origin)) if *order != self.job.map_by => {
                return Err(Problem::Conflict(
                    "ranks are numbered as they are placed; use --map-by alone, or add --per-node",
                )
                .at(origin));
            }
            _ => {}
        }
        Ok(self)
    }
}

/// The settings of a file that need not exist. `absent` are the errors that say it does not.
fn optional_file(path: &Path, absent: &[ErrorKind], surroundings: &Surroundings) -> Result<Vec<Given>, SpecError> {
    match file::parse(path, surroundings) {
        Err(SpecError { problem: Problem::Unreadable(error), .. }) if absent.contains(&error.kind()) => Ok(Vec::new()),
        outcome => outcome,
    }
}

/// The `RLAUNCH_*` variables that are settings. The others, such as `RLAUNCH_RANK`, are what an outer job has set.
fn variables(surroundings: &Surroundings) -> Result<Vec<Given>, SpecError> {
    let mut given = Vec::new();
    for option in options::all().filter(|option| option.is_setting()) {
        let name = option.variable();
        let Some(value) = surroundings.variable(&name) else { continue };
        let origin = Origin::Name(name);
        let words = || {
            let words = shlex::split(&value.to_string_lossy());
            words.ok_or_else(|| {
                Problem::Conflict("a quote is not closed; separate the entries as a shell would").at(&origin)
            })
        };
        let mut pairs = Vec::new();
        match option.key {
            Key::Export | Key::SshOption => pairs.extend(words()?.into_iter().map(|word| (option.key, word.into()))),
            Key::Mca => {
                for word in words()? {
                    let (name, value) = word
                        .split_once('=')
                        .ok_or_else(|| Problem::Expected((&word).into(), "NAME=VALUE").at(&origin))?;
                    pairs.extend(options::translate_mca(name, value.as_ref()).map_err(|problem| problem.at(&origin))?);
                }
            }
            key => pairs.push((key, value.to_owned())),
        }
        given.extend(pairs.into_iter().map(|(key, value)| Given { key, value, origin: origin.clone() }));
    }
    Ok(given)
}
