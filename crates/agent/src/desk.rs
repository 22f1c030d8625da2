//! Where a running job answers `rlaunch ps` and `rlaunch kill`, and how they ask.
//!
//! A job's launcher and each of its agents hold a [`registry`] name. Both ends of a call check that the other
//! is the same user.

use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::join_all;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{Decoder, JobView, Question, Request};
use tokio::net::UnixListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_util::codec::FramedRead;

use crate::family::{self, Member};
use crate::outbox::Outbox;
use crate::registry;

const PREFIX: &str = "rlaunch/job/";

/// How long either end waits for the other.
const PATIENCE: Duration = Duration::from_secs(4);

/// The requests to one job. Until it is opened there are none.
#[derive(Debug, Default)]
pub struct Desk {
    requests: Option<mpsc::Receiver<(Request, Outbox)>>,
    listening: JoinSet<()>,
}

impl Desk {
    /// Gives up the job's name at once.
    pub async fn close(&mut self) {
        self.listening.shutdown().await;
        self.requests = None;
    }

    /// Starts taking requests for `job`. A job runs all the same where that is not possible.
    pub fn open(&mut self, job: &str) {
        let name = || Some(format!("{PREFIX}{job}/{:016x}", getrandom::u64().ok()?));
        let listen = || UnixListener::from_std(registry::hold(&name()?).ok()?).ok();
        let Some(listener) = self.requests.is_none().then(listen).flatten() else { return };
        let (requests, receiver) = mpsc::channel(8);
        self.requests = Some(receiver);
        self.listening.spawn(async move {
            while let Ok((caller, _)) = listener.accept().await {
                if caller.peer_cred().is_ok_and(|peer| peer.uid() == rustix::process::geteuid().as_raw()) {
                    let (input, output) = caller.into_split();
                    if let Ok(Some(Ok(request))) =
                        timeout(PATIENCE, FramedRead::new(input, Decoder::default()).next()).await
                    {
                        let _ = requests.send((request, Outbox::new(output))).await;
                    }
                }
            }
        });
    }

    /// The next request, and where to send the [`JobView`] that answers it. Cancel safe.
    pub async fn next(&mut self) -> (Request, Outbox) {
        match futures_util::future::OptionFuture::from(self.requests.as_mut().map(mpsc::Receiver::recv)).await.flatten()
        {
            Some(request) => request,
            None => std::future::pending().await,
        }
    }
}

/// Puts `question` to the user's launchers and agents on this machine.
pub async fn ask(question: &Question) -> Vec<JobView> {
    let prefix = question.job.as_ref().map_or(PREFIX.into(), |job| format!("{PREFIX}{job}/"));
    let names = registry::list(&prefix);
    JobView::merge(join_all(names.iter().map(|name| ask_one(name, question.request))).await.into_iter().flatten())
}

async fn ask_one(name: &str, request: Request) -> Option<JobView> {
    let (stream, holder) =
        registry::call(name).ok().filter(|(_, holder)| holder.uid() == rustix::process::geteuid().as_raw())?;
    let silent = JobView { id: name[PREFIX.len()..].split('/').next()?.into(), ..JobView::default() };
    let stopped = holder.pid().and_then(|pid| Member::read(pid as u32)).filter(|launcher| launcher.state == 'T');
    match (stopped, request) {
        (Some(launcher), Request::Signal(signal, _)) if signal.ends_job() || signal == Signal::CONT => {
            family::signal(launcher.pid, Signal::CONT)
        }
        (Some(_), _) => return Some(JobView { suspended: true, ..silent }),
        (None, _) => {}
    }
    let (input, output) = stream.into_split();
    Outbox::new(output).send(request);
    timeout(PATIENCE, FramedRead::new(input, Decoder::default()).next()).await.map_or(Some(silent), |view| view?.ok())
}
