//! The one task that owns the job: feeds it events and carries out its actions.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use futures_util::future::join_all;
use rlaunch_agent::desk::Desk;
use rlaunch_agent::outbox::Outbox;
use rlaunch_core::job::{Action, Cause, Event, Job, Outcome};
use rlaunch_core::signal::Signal;
use rlaunch_core::wire::{FromAgent, JobView, Request, Setup, ToAgent};
use rlaunch_spec::{JobSpec, Stdin, fold_hosts};
use tokio::task::JoinSet;
use tokio::time::{MissedTickBehavior, interval_at, sleep, sleep_until, timeout};

use super::input::Input;
use super::inquiry::Inquiry;
use super::output::{Files, Output, Progress};
use super::signals::Signals;
use super::{show_plan, upload};
use crate::exit::{Failure, HOST};
use crate::hosts::Links;
use crate::report::Report;
use crate::say;

/// How often to look up from the job: at a start that drags on, and at a reader that has stalled.
const GLANCE: Duration = Duration::from_secs(1);

/// Runs the job and gives the status to exit with.
pub async fn drive(spec: &JobSpec, setup: Setup, uploads: Vec<PathBuf>) -> Result<u8, Failure> {
    let mut driver = Driver {
        spec,
        signals: Signals::listen().map_err(|error| Failure::new(HOST, format!("cannot catch signals: {error}")))?,
        job: Job::new(spec, Instant::now()),
        output: Output::start(spec.label, setup.window),
        links: Links::open(spec, ToAgent::Setup(Box::new(setup.clone()))),
        setup: &setup,
        began: Instant::now(),
        desk: Desk::default(),
        inquiry: None,
        last_kill: None,
        suspended: false,
        input: Input::new(spec.lifetime.max_restarts > 0),
        uploads,
        uploading: JoinSet::new(),
        ended_by: None,
        cut_short: None,
        hinted: false,
        flushing: false,
        announced: Vec::new(),
    };
    driver.desk.open(&setup.job);
    driver.run_until(|driver| driver.job.is_done()).await;
    // The last of the output may yet fail to be written, which the report and the status must show.
    driver.flush().await;
    if let Some((say, text)) = driver.report(driver.job.outcome()) {
        driver.output.say(say, text);
        driver.flush().await;
    }
    Ok(Some(driver.job.outcome().status()).filter(|&status| status != 0).or(driver.cut_short).unwrap_or(0))
}

struct Driver<'a> {
    spec: &'a JobSpec,
    setup: &'a Setup,
    began: Instant,
    job: Job<'a>,
    links: Links,
    signals: Signals,
    output: Output,
    input: Input,
    uploads: Vec<PathBuf>,
    uploading: JoinSet<Event>,
    /// The user's signal to end. Until there is one, the reader of the output is waited for, so that nothing is lost.
    ended_by: Option<Signal>,
    /// That signal's status, once output has been dropped for it.
    cut_short: Option<u8>,
    /// Whether the user has been told how to cut the grace short.
    hinted: bool,
    flushing: bool,
    desk: Desk,
    inquiry: Option<Inquiry>,
    /// The number of the last request from `rlaunch kill`.
    last_kill: Option<u64>,
    suspended: bool,
    /// The hosts last said to hold up the start.
    announced: Vec<usize>,
}

impl Driver<'_> {
    async fn run_until(&mut self, done: impl Fn(&Self) -> bool) {
        let mut glances = interval_at((Instant::now() + GLANCE).into(), GLANCE);
        glances.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let mut timer = std::pin::pin!(sleep_until(self.job.deadline().into()));
        while !done(self) {
            tokio::select! {
                event = self.links.next() => self.hear(event),
                signal = self.signals.next() => self.signal(signal).await,
                progress = self.output.next() => self.note(progress),
                input = self.input.next() => match input {
                    Ok((hosts, chunk)) => self.links.send(hosts, ToAgent::Input(chunk)),
                    Err(error) => self.tell(Event::Abandon(Cause::Launcher(format!("cannot read standard input: {error}")))),
                },
                Some(Ok(event)) = self.uploading.join_next() => self.tell(event),
                (request, caller) = self.desk.next() => self.answer(request, caller),
                () = &mut timer => self.tell(Event::Timer),
                _ = glances.tick() => self.glance(),
            }
            if let Some(inquiry) = self.inquiry.take_if(|inquiry| inquiry.is_over()) {
                inquiry.answer(self.job.placement(), self.job.holding_up().is_empty());
            }
            let deadline = self.job.deadline().into();
            if timer.deadline() != deadline {
                timer.as_mut().reset(deadline);
            }
        }
    }

    async fn flush(&mut self) {
        self.output.flush();
        self.flushing = true;
        self.run_until(|driver| !driver.flushing).await;
    }

    fn hear(&mut self, event: Event) {
        match event {
            Event::Message(host, FromAgent::Output { rank, stream, data }) => {
                self.output.write(host, rank, stream, data);
                // On a slow link the answer to a heartbeat may be long behind the output.
                self.tell(Event::Message(host, FromAgent::Heartbeat));
            }
            Event::Message(host, FromAgent::Inspected(ranks)) => {
                self.inquiry.as_mut().map_or((), |it| it.hear(host, ranks))
            }
            Event::Message(_, FromAgent::Signal(signal, number)) => self.kill(signal, number),
            Event::Message(host, FromAgent::InputTaken) => self.input.taken(host),
            Event::Message(host, FromAgent::InputClosed) => self.input.closed(host),
            event => {
                if let Event::Message(host, FromAgent::Finished(_)) | Event::Closed(host, _) = event {
                    self.input.closed(host);
                }
                self.tell(event);
            }
        }
    }

    fn note(&mut self, progress: Progress) {
        match progress {
            Progress::Credit(host, bytes) => self.links.send([host], ToAgent::Credit(bytes)),
            Progress::Broken(cause) => self.tell(Event::Abandon(cause)),
            Progress::Flushed => self.flushing = false,
        }
    }

    /// Answers `ps` or `kill`.
    fn answer(&mut self, request: Request, caller: Outbox) {
        let view = JobView {
            suspended: self.suspended,
            ..JobView::new(self.setup, &self.job.placement().layout, self.began.elapsed())
        };
        match request {
            Request::Summary => caller.send(view),
            Request::Signal(signal, number) => {
                caller.send(view);
                self.kill(signal, number);
            }
            Request::Ranks => {
                let inquiry = self.inquiry.get_or_insert_with(|| {
                    self.links.send(self.job.running_on(), ToAgent::Inspect);
                    Inquiry::new(view, &self.job.running_on())
                });
                inquiry.callers.push(caller);
            }
        }
    }

    fn kill(&mut self, signal: Signal, number: u64) {
        if self.last_kill.replace(number) != Some(number) {
            self.pass_on(signal);
        }
    }

    fn pass_on(&mut self, signal: Signal) {
        self.suspended = matches!(signal, Signal::STOP | Signal::TSTP) || self.suspended && signal != Signal::CONT;
        self.ended_by = self.ended_by.or(signal.ends_job().then_some(signal));
        self.tell(Event::Signal(signal));
    }

    async fn signal(&mut self, signal: Signal) {
        self.pass_on(signal);
        if signal == Signal::TSTP {
            // The agents must hear of it first, or they would take the silence for a lost launcher.
            let outboxes = self.links.outboxes(0..self.spec.hosts.len());
            let _ = timeout(GLANCE, join_all(outboxes.map(|outbox| outbox.drained()))).await;
            sleep(Duration::from_millis(30)).await;
            let _ = rustix::process::kill_process(rustix::process::getpid(), rustix::process::Signal::STOP);
        }
    }

    fn glance(&mut self) {
        if self.job.is_done() {
            // Only the reader is left to wait for, which no agent need do.
            (0..self.spec.hosts.len()).for_each(|host| self.links.close(host));
        }
        if let Some(signal) = self.ended_by.filter(|_| self.output.abandon_if_stalled()) {
            self.cut_short = Some(signal.status());
        }
        if self.spec.verbosity < 0 || !std::io::stderr().is_terminal() {
            return;
        }
        if self.ended_by == Some(Signal::INT)
            && !self.job.running_on().is_empty()
            && !std::mem::replace(&mut self.hinted, true)
        {
            self.output.say(say::note, "waiting for the ranks to end; Ctrl-C again kills them".into());
        }
        let late = self.job.holding_up();
        if rlaunch_transport::terminal_in_use() {
            // Hosts that wait for the user's answer are not late.
            self.announced = late;
        } else if !late.is_empty() && late != self.announced {
            let names: Vec<&str> = late.iter().map(|&host| self.spec.hosts[host].name.as_str()).collect();
            self.output.say(say::note, format!("waiting for {}", fold_hosts(&names)));
            self.announced = late;
        }
    }

    /// Hands the job an event, and does what follows.
    fn tell(&mut self, event: Event) {
        self.job.handle(Instant::now(), event);
        while let Some(action) = self.job.poll() {
            self.act(action);
        }
    }

    fn act(&mut self, action: Action) {
        match action {
            Action::Send(hosts, message) => self.links.send(hosts, message),
            Action::Upload(hosts) => {
                self.uploading.spawn(upload::upload(self.uploads.clone(), self.links.recipients(hosts)));
            }
            Action::Close(host) => {
                // An upload holds every link open.
                self.uploading.abort_all();
                self.links.close(host);
            }
            Action::Planned => {
                let event = self
                    .publish_plan()
                    .map_or_else(|reason| Event::Abandon(Cause::Launcher(reason)), |()| Event::Approved);
                self.job.handle(Instant::now(), event);
            }
            Action::Started => self.start_input(),
            Action::Restarting(failed) => {
                if let Some((say, text)) = self.report(&failed) {
                    self.output.say(say, text);
                }
                let (next, most) = (failed.attempt + 1, self.spec.lifetime.max_restarts);
                self.output.say(say::note, format!("restart {next} of {most}"));
            }
            Action::Warn(text) if self.spec.verbosity >= 0 => say::warning(&text),
            Action::Explain(text) if self.spec.verbosity > 0 => say::note(&text),
            Action::Warn(_) | Action::Explain(_) => {}
        }
    }

    fn publish_plan(&mut self) -> Result<(), String> {
        let layout = &self.job.placement().layout;
        show_plan(self.spec, layout, &self.job.plans()).map_err(|error| format!("cannot print the plan: {error}"))?;
        if let Some(folder) = self.spec.output_dir.as_ref().filter(|_| !self.spec.dry_run) {
            self.output.copy_to(Files::create(folder, layout.size())?);
        }
        Ok(())
    }

    fn start_input(&mut self) {
        let placement = self.job.placement();
        let started = self.input.start(match self.spec.stdin {
            Stdin::Rank(rank) => vec![placement.host_of_node[placement.layout.node_of_rank[rank as usize] as usize]],
            Stdin::All => placement.host_of_node.clone(),
            Stdin::None => Vec::new(),
        });
        started.unwrap_or_else(|reason| self.job.handle(Instant::now(), Event::Abandon(Cause::Launcher(reason))));
    }

    /// What there is to say about `outcome`, and how.
    fn report(&self, outcome: &Outcome) -> Option<(say::Voice, String)> {
        let report = Report { spec: self.spec, placement: self.job.placement(), plans: &self.job.plans(), outcome };
        let text = report.text()?;
        match outcome.cause {
            None => (self.spec.verbosity >= 0).then_some((say::warning, text)),
            Some(_) => Some((say::error, text)),
        }
    }
}
