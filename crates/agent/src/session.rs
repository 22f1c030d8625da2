//! The agent's conversation with the launcher.

use std::io;
use std::rc::Rc;
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::OptionFuture;
use rlaunch_core::layout::Layout;
use rlaunch_core::network::Survey;
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{
    self, Answer, Decoder, Errand, Fault, FaultKind, FromAgent, Goal, Inventory, JobView, Probe, RankStatus, Remains,
    Request, Setup, ToAgent,
};
use rlaunch_secure::Key;
use tokio::io::AsyncRead;
use tokio::time::{Instant, MissedTickBehavior};
use tokio_util::codec::FramedRead;

use crate::attempt::Attempt;
use crate::desk::{self, Desk};
use crate::folders::Folders;
use crate::node::Node;
use crate::outbox::Outbox;
use crate::output::Channel;
use crate::prepare::{Part, prepare};
use crate::signals::{Notice, Signals};
use crate::survey::{self, Beacon};
use crate::{Origin, daemon, examine, limits, preload};

/// How long to wait for the setup, which brings the user's own time limits. The link may have been cut meanwhile.
const SETUP_PATIENCE: Duration = Duration::from_secs(20);

type Inbox = FramedRead<Box<dyn AsyncRead + Unpin>, Decoder<ToAgent>>;

/// Serves one job over a link, until its ranks are gone and the launcher has no more use for this node.
pub async fn serve(
    input: Box<dyn AsyncRead + Unpin>,
    outbox: Outbox,
    folders: &Folders,
    origin: Origin,
) -> io::Result<()> {
    limits::raise_open_files();
    let mut inbox = FramedRead::new(input, Decoder::default());
    let first = tokio::time::timeout(SETUP_PATIENCE, inbox.next()).await;
    let first = first.map_err(|_| io::Error::other(format!("the launcher sent no job within {SETUP_PATIENCE:?}")))?;
    let setup = match first.transpose().map_err(io::Error::other)? {
        Some(ToAgent::Setup(setup)) => setup,
        Some(ToAgent::Errand(errand)) => {
            outbox.send(run_errand(errand, origin).await.map_or_else(FromAgent::Fault, FromAgent::Answer));
            outbox.drained().await;
            return Ok(());
        }
        _ => return Ok(()),
    };
    let in_step = origin == Origin::Step;
    let mut session = Session {
        channel: Rc::new(Channel::new(outbox.clone(), setup.window, origin == Origin::Launcher)),
        setup: &setup,
        folders,
        outbox,
        node: None,
        beacon: None,
        preloads: preload::Receiver::default(),
        layout: Layout::default(),
        part: None,
        attempt: None,
        attempts: 0,
        desk: Desk::default(),
        began: Instant::now(),
        in_step,
        signals: Signals::listen(in_step)?,
        suspended: false,
        state: State::Serving,
    };
    session.take_inventory().unwrap_or_else(|fault| session.outbox.send(FromAgent::Fault(fault)));
    session.run(inbox).await
}

async fn run_errand(errand: Errand, origin: Origin) -> Result<Answer, Fault> {
    let daemon = match errand {
        Errand::StartDaemon { key, build, port } => daemon::start(&Key(key), &build, port, origin).map(Some),
        Errand::FindDaemon => daemon::find(),
        Errand::StopDaemon => daemon::stop(),
        Errand::Ask(question) => return Ok(Answer::Jobs(desk::ask(&question).await)),
    };
    daemon
        .map(|daemon| Answer::Daemon(daemon, survey::login_address()))
        .map_err(|error| Fault::new(FaultKind::Host, error))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum State {
    Serving,
    /// The launcher has been told of a fault, and the agent ends once that is written.
    Leaving,
    /// The launcher has gone, and the agent ends once the ranks have.
    Orphaned,
}

struct Session<'a> {
    setup: &'a Setup,
    folders: &'a Folders,
    outbox: Outbox,
    channel: Rc<Channel>,
    node: Option<Node>,
    beacon: Option<Beacon>,
    preloads: preload::Receiver,
    layout: Layout,
    part: Option<Part>,
    attempt: Option<Attempt>,
    attempts: u32,
    desk: Desk,
    began: Instant,
    /// Whether the agent is a task of a Slurm step.
    in_step: bool,
    signals: Signals,
    suspended: bool,
    state: State,
}

impl Session<'_> {
    fn take_inventory(&mut self) -> Result<(), Fault> {
        let node = self.node.insert(Node::read(self.setup)?);
        let mut survey = Survey::default();
        if self.setup.survey_network {
            let fault = |error| Fault::new(FaultKind::Host, format!("cannot list the network interfaces: {error}"));
            (survey, self.beacon) = survey::survey(self.setup.goal == Goal::Examine).map_err(fault)?;
        }
        let capacity = node.capacity(&self.setup.job);
        let cpus = rlaunch_probe::affinity(0).map_err(|error| Fault::new(FaultKind::Host, error))?;
        let (fabric, processors) = (rlaunch_pmi::has_fabric(), (survey::boot_id(), cpus));
        self.outbox.send(FromAgent::Inventory(Inventory { capacity, fabric, survey, processors }));
        Ok(())
    }

    async fn run(mut self, mut inbox: Inbox) -> io::Result<()> {
        let lifetime = self.setup.lifetime;
        let beat = wire::beat(lifetime.node_timeout);
        let mut beats = tokio::time::interval_at(Instant::now() + beat, beat);
        beats.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut silence = 0;
        let mut left = None;

        while self.state != State::Orphaned || self.attempt.is_some() {
            if self.state == State::Leaving {
                left.get_or_insert_with(|| Box::pin(self.outbox.drained()));
            }
            let attempt = self.attempt.as_mut().filter(|_| !self.signals.is_in_prelude());
            tokio::select! {
                // A signal that has ended ranks must be heard of before their exits.
                biased;
                notice = self.signals.next() => notice.into_iter().for_each(|notice| self.notice(notice)),
                message = inbox.next(), if self.state != State::Orphaned => match message {
                    Some(Ok(message)) => {
                        silence = 0;
                        self.handle(message).await.unwrap_or_else(|fault| self.outbox.send(FromAgent::Fault(fault)));
                    }
                    _ => self.orphan(),
                },
                remains = or_never(attempt.map(Attempt::finished)) => self.finish(remains).await,
                (request, caller) = self.desk.next() => self.answer(request, caller),
                () = or_never(left.as_mut()) => break,
                _ = beats.tick(), if self.state != State::Orphaned => {
                    if !self.suspended && beat.saturating_mul(silence) > wire::patience(lifetime, self.attempts > 0) {
                        self.orphan();
                    }
                    silence = silence.saturating_add(1);
                    self.attempt.iter_mut().for_each(Attempt::age);
                }
            }
        }
        Ok(())
    }

    async fn handle(&mut self, message: ToAgent) -> Result<(), Fault> {
        if let ToAgent::Suspend | ToAgent::Resume = message {
            self.suspended = message == ToAgent::Suspend;
        }
        match message {
            ToAgent::Heartbeat => self.outbox.send(FromAgent::Heartbeat),
            ToAgent::Signal(signal) if self.in_step => self.signals.hold(signal),
            ToAgent::Credit(bytes) => self.channel.credit(bytes),
            ToAgent::File { index, last, data } => {
                self.preloads.receive(self.setup, self.folders, index, &data, last)?;
                self.outbox.send(FromAgent::FileTaken);
            }
            ToAgent::Layout(layout) if self.attempts == 0 => {
                self.layout = layout;
                self.release().await;
            }
            ToAgent::Prepare { node, probe } if self.attempts == 0 => self.prepare(node, probe).await?,
            ToAgent::Start(start) if self.attempt.is_none() => {
                let Some(part) = &self.part else { return Ok(()) };
                (self.beacon, self.attempts) = (None, self.attempts + 1);
                self.desk.open(&self.setup.job);
                let attempt = Attempt::start(self.setup, part, &start, self.folders, &self.channel, &self.outbox).await;
                let attempt = attempt.inspect_err(|_| self.state = State::Leaving);
                self.attempt =
                    Some(attempt.map_err(|error| Fault::new(FaultKind::Host, format!("cannot serve MPI: {error}")))?);
            }
            ToAgent::Inspect => {
                let (ranks, outbox) = (self.inspect(), self.outbox.clone());
                tokio::spawn(async move { outbox.send(FromAgent::Inspected(ranks.await)) });
            }
            ToAgent::Examine(ranks, probe) => {
                self.outbox.send(FromAgent::Examined(
                    examine::examine(self.setup, self.node.as_ref(), self.folders, ranks, probe).await,
                ));
            }
            message => self.attempt.as_mut().map_or((), |attempt| attempt.handle(message)),
        }
        Ok(())
    }

    async fn prepare(&mut self, number: u32, probe: Option<Probe>) -> Result<(), Fault> {
        let Some(node) = &self.node else { return Ok(()) };
        let (part, mut prepared) =
            prepare(self.setup, node, self.folders, std::mem::take(&mut self.layout), number).await?;
        self.part = Some(part);
        if let Some(probe) = probe {
            prepared.reach = survey::probe(&probe).await;
        }
        self.outbox.send(FromAgent::Prepared(prepared));
        Ok(())
    }

    fn inspect(&self) -> impl Future<Output = Vec<RankStatus>> + use<> {
        let ranks = self.attempt.as_ref().zip(self.part.as_ref()).map(|(attempt, part)| attempt.inspect(part));
        async { OptionFuture::from(ranks).await.unwrap_or_default() }
    }

    /// Answers `ps` or `kill` on this node.
    fn answer(&self, request: Request, caller: Outbox) {
        let Some(Part { layout, .. }) = &self.part else { return };
        if let Request::Signal(signal, number) = request {
            self.outbox.send(FromAgent::Signal(signal, number));
        }
        let view = JobView { suspended: self.suspended, ..JobView::new(self.setup, layout, self.began.elapsed()) };
        let ranks = OptionFuture::from((request == Request::Ranks).then(|| self.inspect()));
        tokio::spawn(async move { caller.send(JobView { ranks: ranks.await.unwrap_or_default(), ..view }) });
    }

    async fn release(&mut self) {
        if let Some(mut part) = self.part.take() {
            part.lease.release().await;
        }
    }

    /// The agent stays until its input ends: closing a TCP link on which the launcher still sends would reset it, and
    /// lose the output that is on its way.
    async fn finish(&mut self, remains: Remains) {
        self.attempt = None;
        // Preloaded files may be in a folder that nodes still at work share.
        let cleared = self.attempts > self.setup.lifetime.max_restarts && self.setup.preloads.is_empty();
        if cleared {
            self.release().await;
            self.desk.close().await;
            self.folders.remove();
        }
        self.outbox.send(FromAgent::Finished(Remains { cleared, ..remains }));
    }

    /// Ends the ranks, since nobody is left to hear of them.
    fn orphan(&mut self) {
        self.state = State::Orphaned;
        self.channel.close();
        match &mut self.attempt {
            Some(attempt) if self.in_step => attempt.expect_cancel(false),
            Some(attempt) => attempt.stop(Signal::TERM),
            None => {}
        }
    }

    fn notice(&mut self, notice: Notice) {
        match notice {
            Notice::Ended(signal) => self.signalled(signal),
            Notice::Cancelled => {
                self.outbox.send(FromAgent::Cancelled);
                self.attempt.iter_mut().for_each(|attempt| attempt.expect_cancel(true));
            }
            Notice::Due(signal) => self.attempt.iter_mut().for_each(|attempt| attempt.handle(ToAgent::Signal(signal))),
        }
    }

    fn signalled(&mut self, signal: Signal) {
        self.outbox.send(FromAgent::Fault(Fault::new(FaultKind::Host, format!("its agent was ended by {signal}"))));
        match &mut self.attempt {
            Some(attempt) => attempt.stop(Signal::TERM),
            None if self.state == State::Serving => self.state = State::Leaving,
            None => {}
        }
    }
}

/// Waits for `future`, or for ever if there is none.
async fn or_never<T>(future: Option<impl Future<Output = T>>) -> T {
    match future {
        Some(future) => future.await,
        None => std::future::pending().await,
    }
}
