//! `rlaunch daemon`: starts, lists and stops the user's daemons, or runs one.

use std::net::IpAddr;

use futures_util::future::join_all;
use rlaunch_agent::daemon::state::{Contact, Folder};
use rlaunch_core::notes::Notes;
use rlaunch_core::wire::{Answer, Daemon, Errand};
use rlaunch_spec::{Host, JobSpec, Transport};
use rlaunch_transport::bootstrap::build_id;

use crate::exit::{Failure, HOST, USAGE};
use crate::hosts::daemons::{self, Book};
use crate::hosts::{block_on, errand};
use crate::say;

/// What to do with the daemons of some hosts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    /// Start them, on this port or any.
    Start(Option<u16>),
    Status,
    Stop,
}

/// A host's line of the result: good news or bad.
type Line = Result<String, String>;

/// Is this node's daemon, until it is killed.
pub fn run(port: Option<u16>) -> Result<u8, Failure> {
    let announce =
        |daemon: &Daemon| say::note(&format!("the daemon of {} listens on port {}", daemon.node, daemon.port));
    rlaunch_agent::daemon::serve(build_id(), port, announce).map_err(|error| Failure::new(HOST, error))
}

/// Does `verb` on every host of `spec`.
pub fn manage(verb: Verb, spec: &JobSpec) -> Result<u8, Failure> {
    say::trace(spec.verbosity);
    if spec.scheduler.is_some() {
        return Err(Failure::new(USAGE, "daemons are not used inside a scheduler's allocation; run this outside it"));
    }
    // A daemon that does not answer is no reason to give up on its host.
    let transport = if spec.transport == Transport::Daemon { Transport::Auto } else { spec.transport };
    let spec = &JobSpec { transport, ..spec.clone() };
    let folder = Folder::of_user().map_err(|error| Failure::new(HOST, error))?;
    let lines = match verb {
        Verb::Start(port) => {
            let book = Book { key: folder.key_or_new().map_err(|error| Failure::new(USAGE, error))?, folder };
            block_on(start(spec, &book, port))?
        }
        Verb::Status => block_on(status(spec))?,
        Verb::Stop => block_on(stop(spec, &folder))?,
    };

    let (mut good, mut bad) = (Notes::default(), Notes::default());
    for (host, line) in spec.hosts.iter().zip(lines) {
        match line {
            Ok(text) => good.add(&host.name, text),
            Err(text) => bad.add(&host.name, text),
        }
    }
    let (good, bad): (Vec<String>, Vec<String>) = (good.lines().collect(), bad.lines().collect());
    if verb == Verb::Status {
        say::answer(good.iter().chain(&bad).map(|line| say::inert(line) + "\n").collect::<String>())?;
        return Ok((!bad.is_empty()).into());
    }
    good.iter().filter(|_| spec.verbosity >= 0).for_each(|line| say::note(line));
    if bad.is_empty() { Ok(0) } else { Err(Failure::new(HOST, bad.join("\n  "))) }
}

fn described(answer: Result<Answer, String>) -> Result<(Option<Daemon>, Option<IpAddr>), String> {
    match answer? {
        Answer::Daemon(daemon, login) => Ok((daemon, login)),
        Answer::Jobs(_) => Err("its agent sent a message that makes no sense".into()),
    }
}

async fn start(spec: &JobSpec, book: &Book, port: Option<u16>) -> Vec<Line> {
    let answers = errand(spec, Errand::StartDaemon { key: book.key.0, build: build_id().into(), port }).await;
    let register = async |(host, answer): (&Host, _)| {
        let (daemon, login) = described(answer)?;
        let daemon = daemon.filter(|daemon| daemon.build == build_id());
        let daemon =
            daemon.ok_or("the rlaunch there is another build, so launches from here will not use its daemon")?;
        // Behind a jump host or NAT, the node's own idea of its address may be of no use here.
        let mut verdict = Err(String::new());
        for address in login.map(|address| address.to_string()).into_iter().chain([host.name.clone()]) {
            let contact = Contact { address, ssh_options: spec.ssh_options.clone(), daemon: daemon.clone() };
            verdict = daemons::dial(book.key.clone(), contact.clone(), daemons::PATIENCE).await.map(|_| contact);
            if verdict.is_ok() {
                break;
            }
        }
        let label = daemons::label(&daemons::target(host));
        book.folder.set_contact(&label, verdict.as_ref().ok()).map_err(|error| error.to_string())?;
        verdict.map(|_| "the daemon runs".into()).map_err(|_| {
            "the daemon runs, but cannot be reached from here; open a port in the firewall and give it with --port"
                .into()
        })
    };
    join_all(spec.hosts.iter().zip(answers).map(register)).await
}

async fn status(spec: &JobSpec) -> Vec<Line> {
    let (answers, book) = (errand(spec, Errand::FindDaemon).await, Book::open());
    let check = async |(host, answer): (&Host, _)| {
        let daemon = described(answer)?.0.ok_or("not running")?;
        let text = format!("running as process {} on port {}", daemon.pid, daemon.port);
        let call = async { book.as_ref()?.call(&daemons::target(host), &spec.ssh_options, daemons::PATIENCE)?.await };
        call.await
            .map(|_| text.clone())
            .map_err(|reason: String| format!("{text}, but launches from here do not use it: {reason}"))
    };
    join_all(spec.hosts.iter().zip(answers).map(check)).await
}

async fn stop(spec: &JobSpec, folder: &Folder) -> Vec<Line> {
    let forget = |(host, answer): (&Host, _)| {
        folder.set_contact(&daemons::label(&daemons::target(host)), None).map_err(|error| error.to_string())?;
        Ok(if described(answer)?.0.is_some() { "the daemon is stopped" } else { "no daemon was running" }.into())
    };
    spec.hosts.iter().zip(errand(spec, Errand::StopDaemon).await).map(forget).collect()
}
