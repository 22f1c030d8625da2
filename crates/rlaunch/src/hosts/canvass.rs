//! Waits for one answer from each of a number of hosts.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use rlaunch_core::job::Event;
use rlaunch_core::wire::{self, Answer, Errand, FromAgent, ToAgent};
use rlaunch_spec::JobSpec;

use super::Links;

/// Gives what `pick` takes from each of `hosts`, or why that host has no answer.
///
/// A host has `patience` from when its agent is there. The others are kept from giving up meanwhile.
pub async fn canvass<T>(
    spec: &JobSpec,
    links: &mut Links,
    hosts: impl IntoIterator<Item = usize>,
    patience: Duration,
    pick: impl Fn(FromAgent) -> Option<T>,
) -> BTreeMap<usize, Result<T, String>> {
    let since = |host| links.is_open(host).then(Instant::now);
    let mut awaited: BTreeMap<usize, Option<Instant>> = hosts.into_iter().map(|host| (host, since(host))).collect();
    let mut answers = BTreeMap::new();
    let beat = wire::beat(spec.lifetime.node_timeout);
    let mut beats = tokio::time::interval_at(tokio::time::Instant::now() + beat, beat);
    while !awaited.is_empty() {
        let (host, answer) = tokio::select! {
            event = links.next() => match event {
                Event::Connected(host) => {
                    awaited.insert(host, Some(Instant::now()));
                    continue;
                }
                Event::Message(host, FromAgent::Fault(fault)) => (host, Some(Err(fault.text))),
                Event::Message(host, message) => (host, pick(message).map(Ok)),
                Event::Closed(host, reason) => {
                    links.close(host);
                    (host, Some(Err(reason.unwrap_or_else(|| "its agent ended".into()))))
                }
                _ => continue,
            },
            _ = beats.tick() => {
                links.send(0..spec.hosts.len(), ToAgent::Heartbeat);
                awaited.retain(|&host, since| {
                    let late = since.is_some_and(|since| since.elapsed() > patience);
                    if late {
                        links.close(host);
                        answers.insert(host, Err(format!("no answer within {patience:?}; look for a hung file system or driver there")));
                    }
                    !late
                });
                continue;
            }
        };
        if let Some(answer) = answer.filter(|_| awaited.contains_key(&host)) {
            awaited.remove(&host);
            answers.insert(host, answer);
        }
    }
    answers
}

/// Has every host of `spec` run `errand`, and gives their answers in order.
pub async fn errand(spec: &JobSpec, errand: Errand) -> Vec<Result<Answer, String>> {
    let mut links = Links::open(spec, ToAgent::Errand(errand));
    let pick = |message| if let FromAgent::Answer(answer) = message { Some(answer) } else { None };
    canvass(spec, &mut links, 0..spec.hosts.len(), wire::patience(spec.lifetime, false), pick)
        .await
        .into_values()
        .collect()
}
