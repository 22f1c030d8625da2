//! Keeps jobs that run at the same time on different GPUs.
//!
//! A job claims a GPU by holding a [`registry`] name made of the GPU and the job's random id, so no name can be
//! taken ahead of it and there is no lock for anyone to sit on. It looks at the others' claims, makes its own, and
//! looks again; if anything changed meanwhile it withdraws and retries. Claims only advise. All that another user
//! claims on a GPU counts as one job, which is no more than running a program there would achieve.

use std::collections::BTreeSet;
use std::os::unix::net::UnixListener;
use std::time::{Duration, Instant};

use rlaunch_bind::{BindError, Busy, NodePlan};
use tokio::task::JoinSet;

use crate::registry;

const PREFIX: &str = "rlaunch/gpu/";

/// How long to try again while others' claims keep changing.
const PATIENCE: Duration = Duration::from_millis(500);

/// Other jobs' claims.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Claims(Vec<Claim>);

#[derive(Debug, PartialEq, Eq)]
struct Claim {
    gpu: String,
    job: String,
    user: u32,
}

impl Claims {
    /// The claims of all jobs but `own`.
    pub fn read(own: &str) -> Self {
        let claim = |name: String| {
            let (gpu, job) = name[PREFIX.len()..].split_once('/').filter(|&(_, job)| job != own)?;
            Some(Claim { gpu: gpu.into(), job: job.into(), user: registry::call(&name).ok()?.1.uid() })
        };
        Self(registry::list(PREFIX).into_iter().filter_map(claim).collect())
    }

    /// Adds the claims to the GPUs that the driver shows `computing`, which may be the same jobs.
    pub fn busy(&self, computing: &Busy) -> Busy {
        let me = rustix::process::geteuid().as_raw();
        let holders: BTreeSet<_> =
            self.0.iter().map(|claim| (&claim.gpu, claim.user, (claim.user == me).then_some(&claim.job))).collect();
        let mut busy = Busy::new();
        for (gpu, ..) in holders {
            *busy.entry(gpu.clone()).or_default() += 1;
        }
        for (gpu, &count) in computing {
            busy.entry(gpu.clone()).or_insert(count.min(1));
        }
        busy
    }

    /// Says with whom `plan` shares GPUs, if it does.
    fn sharing(&self, plan: &NodePlan, busy: &Busy) -> Option<String> {
        let gpus = plan.ranks.iter().flat_map(|rank| &rank.gpus).filter(|gpu| busy.contains_key(&gpu.key));
        let (indexes, keys): (BTreeSet<u32>, BTreeSet<&String>) = gpus.map(|gpu| (gpu.index, &gpu.key)).unzip();
        indexes.first()?;
        let holders: BTreeSet<_> =
            self.0.iter().filter(|claim| keys.contains(&claim.gpu)).map(|claim| (&claim.job, claim.user)).collect();
        let name =
            |user| uzers::get_user_by_uid(user).map_or(format!("user {user}"), |it| it.name().display().to_string());
        let mut whom: Vec<String> =
            holders.iter().take(4).map(|(job, user)| format!("job {job} of {}", name(*user))).collect();
        if whom.is_empty() {
            whom.push("programs that rlaunch did not start".into());
        }
        let indexes: Vec<String> = indexes.iter().map(u32::to_string).collect();
        Some(format!(
            "too few GPUs are free, so this job shares GPU {} with {}, and its cores there are not bound",
            indexes.join(","),
            whom.join(" and ")
        ))
    }
}

/// This job's claims, held until it is dropped.
#[derive(Debug, Default)]
pub struct Lease(JoinSet<()>);

impl Lease {
    /// Binds the ranks around other jobs' GPUs and, if `claim` is set, claims theirs. Also gives what was busy.
    pub async fn take(
        job: &str,
        computing: &Busy,
        claim: bool,
        bind: impl Fn(&Busy) -> Result<NodePlan, BindError>,
    ) -> Result<(Self, NodePlan, Busy), BindError> {
        let (began, mut tries) = (Instant::now(), 0);
        loop {
            tries += 1;
            let claims = Claims::read(job);
            let busy = claims.busy(computing);
            let mut plan = bind(&busy)?;
            let gpus: BTreeSet<&String> = plan.ranks.iter().flat_map(|rank| &rank.gpus).map(|gpu| &gpu.key).collect();
            let names = gpus.into_iter().filter(|_| claim).map(|gpu| format!("{PREFIX}{gpu}/{job}"));
            // A name is only ever taken already when two names in the hostfile are one machine.
            let held: Vec<UnixListener> = names.filter_map(|name| registry::hold(&name).ok()).collect();
            let sharing = claims.sharing(&plan, &busy);
            if claim && sharing.is_some() {
                // The claims in the way may be about to be withdrawn.
                tokio::time::sleep(Duration::from_millis(5)).await;
            }
            if held.is_empty() || began.elapsed() > PATIENCE || Claims::read(job).busy(computing) == busy {
                plan.warnings.extend(sharing);
                return Ok((Self(held.into_iter().map(answer).collect()), plan, busy));
            }
            drop(held);
            tokio::time::sleep(Duration::from_millis(fastrand::u64(..=tries))).await;
        }
    }

    /// Withdraws the claims at once.
    pub async fn release(&mut self) {
        self.0.shutdown().await;
    }
}

/// Accepts and drops callers, who only want to know the holder, so that the backlog never fills.
async fn answer(listener: UnixListener) {
    let Ok(listener) = tokio::net::UnixListener::from_std(listener) else { return };
    while listener.accept().await.is_ok() {}
    std::future::pending().await
}
