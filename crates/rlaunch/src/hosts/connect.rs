//! Chooses how each host's agent starts.

use futures_util::StreamExt;
use futures_util::stream::{self, BoxStream, FuturesUnordered};
use rlaunch_core::wire::GREETING;
use rlaunch_spec::{JobSpec, Transport};
use rlaunch_transport::{Link, Settings, SshClient, Target};

use super::daemons::{self, Book};

/// Each host's index with its link, or with why it has none, in the order they come.
pub type Connecting = BoxStream<'static, (usize, Result<Link, String>)>;

/// Starts an agent on every host of `spec`: through srun inside Slurm, else through its daemon if that is allowed and it has one that answers,
/// else by logging in.
pub fn connect(spec: &JobSpec, by_daemon: bool) -> Connecting {
    let targets: Vec<Target> = spec.hosts.iter().map(daemons::target).collect();
    let settings = Settings {
        greeting: GREETING,
        client: match spec.transport {
            Transport::Ssh => SshClient::BuiltIn,
            Transport::Openssh => SshClient::System,
            Transport::Auto | Transport::Slurm | Transport::Daemon => SshClient::Auto,
        },
        ssh_options: spec.ssh_options.clone(),
        connect_timeout: spec.lifetime.connect_timeout,
        quiet: spec.verbosity < 0,
    };
    if spec.transport == Transport::Slurm {
        let (steps, environment) = (spec.slurm_steps.clone(), rlaunch_core::env::for_srun(std::env::vars_os()));
        let tell = if settings.quiet { |_: &str| {} } else { crate::say::note };
        let links = rlaunch_transport::slurm::connect(steps, environment, settings, tell);
        return links.map(|(host, link)| (host, link.map_err(|error| error.to_string()))).boxed();
    }
    let must = spec.transport == Transport::Daemon;
    let may = by_daemon && (must || spec.transport == Transport::Auto) && spec.scheduler.is_none();
    let Some(book) = may.then(Book::open).filter(|book| must || book.is_ok()) else {
        return log_in(targets.into_iter().enumerate().collect(), settings);
    };

    let patience = if must { settings.connect_timeout } else { settings.connect_timeout.min(daemons::PATIENCE) };
    let call = |(host, target): (usize, Target)| {
        let local = rlaunch_transport::is_local(&target);
        let call =
            (!local).then(|| book.as_ref().map_err(Clone::clone)?.call(&target, &settings.ssh_options, patience));
        async move {
            let link = match call {
                Some(Ok(call)) => Some(call.await),
                Some(Err(reason)) => Some(Err(reason)),
                None => None,
            };
            (host, target, link)
        }
    };
    let calls: FuturesUnordered<_> = targets.into_iter().enumerate().map(call).collect();
    // The hosts that are left log in together, so that they share any question about host keys.
    let answers = stream::unfold(Some((calls, Vec::new(), settings)), move |state| async move {
        let (mut calls, mut left, settings) = state?;
        while let Some((host, target, link)) = calls.next().await {
            match link {
                Some(Err(reason)) if !must => tracing::debug!("{}: using SSH, since {reason}", target.name),
                Some(link) => return Some((stream::iter([(host, link)]).boxed(), Some((calls, left, settings)))),
                None => {}
            }
            left.push((host, target));
        }
        Some((log_in(left, settings), None))
    });
    answers.flatten().boxed()
}

/// Starts agents over SSH, or as children for this machine.
fn log_in(targets: Vec<(usize, Target)>, settings: Settings) -> Connecting {
    let (hosts, targets): (Vec<usize>, Vec<Target>) = targets.into_iter().unzip();
    rlaunch_transport::connect(targets, settings)
        .map(move |(index, link)| (hosts[index], link.map_err(|error| error.to_string())))
        .boxed()
}
