//! A Slurm allocation, as the variables of sbatch, salloc and srun describe it.

use std::collections::HashSet;
use std::num::NonZeroU32;

use rlaunch_bind::GpusPerRank;

use super::list::Finder;
use super::range;
use crate::options::value;
use crate::settings::{Layer, Settings};
use crate::{Host, JobSpec, MAX_HOSTS, Origin, Problem, SlurmStep, SpecError, Surroundings, Transport};

/// Slurm allows no more components than this in a heterogeneous job.
const MAX_COMPONENTS: u32 = 128;

/// The variables of requests that count GPUs otherwise than by the node.
const NOT_BY_NODE: [&str; 4] = ["GPUS", "GPUS_PER_TASK", "GPUS_PER_SOCKET", "NTASKS_PER_GPU"];

const ESCAPE: &str = "a daemon's ranks would escape the scheduler's job; leave the option out";

/// The allocation that the launcher runs in.
pub(crate) struct Allocation<'a> {
    components: Vec<Component<'a>>,
}

/// A job, or one component of a heterogeneous job.
struct Component<'a> {
    group: Option<u32>,
    hosts: Vec<Host>,
    surroundings: &'a Surroundings<'a>,
}

impl<'a> Allocation<'a> {
    /// Reads it, unless the variables name no nodes.
    pub fn read(surroundings: &'a Surroundings<'a>) -> Result<Option<Self>, SpecError> {
        let size = surroundings.variable("SLURM_HET_SIZE").and_then(|size| size.to_str()?.parse::<u32>().ok());
        let groups = size.map_or(vec![None], |size| (0..size.min(MAX_COMPONENTS)).map(Some).collect());
        let (mut components, mut seen) = (Vec::new(), HashSet::new());
        for group in groups {
            let mut component = Component { group, hosts: Vec::new(), surroundings };
            component.hosts = component.read_hosts()?;
            component.hosts.retain(|host| seen.insert(host.name.clone()));
            if seen.len() > MAX_HOSTS {
                return Err(Problem::TooManyHosts.at(&Origin::Job));
            }
            components.push(component);
        }
        Ok((!seen.is_empty()).then_some(Self { components }))
    }

    /// Its nodes, in Slurm's order.
    pub fn hosts(&self) -> Vec<Host> {
        self.components.iter().flat_map(|component| component.hosts.clone()).collect()
    }

    /// The steps that reach `hosts`, all of which are its nodes.
    fn steps(&self, hosts: &[Host]) -> Result<Vec<SlurmStep>, Problem> {
        let owners = self.components.iter().enumerate().flat_map(|(at, it)| std::iter::repeat_n(at, it.hosts.len()));
        let (owners, nodes): (Vec<_>, _) = (owners.collect(), self.hosts());
        let finder = Finder::new(&nodes);
        let mut steps: Vec<_> = self.components.iter().map(Component::step).collect();
        for (index, host) in hosts.iter().enumerate() {
            let found = finder.find(&host.name)?.first();
            let &node = found.ok_or_else(|| Problem::NotAmong((&host.name).into(), "the allocation"))?;
            steps[owners[node]].nodes.push((index, nodes[node].name.clone()));
        }
        steps.retain(|step| !step.nodes.is_empty());
        Ok(steps)
    }

    /// How many GPUs each rank gets if the user does not say.
    fn gpus_per_rank(&self, job: &JobSpec) -> GpusPerRank {
        let counts: Vec<_> = self.components.iter().map(Component::gpus_per_task).collect();
        let is_uniform = counts.iter().all(|count| *count == counts[0]);
        let is_slurms_layout = job.per_node.is_none()
            && job.apps.iter().all(|app| app.ranks.is_none())
            && job.hosts.iter().all(|host| host.slots.is_some());
        match counts[0] {
            Some(count) if is_uniform => GpusPerRank::Count(count.get()),
            // Fewer tasks than GPUs would leave some idle. A PyTorch rank takes one device whatever it is shown.
            _ if is_slurms_layout && !job.torch => GpusPerRank::All,
            _ => GpusPerRank::default(),
        }
    }
}

impl Component<'_> {
    fn name(&self, stem: &str) -> String {
        self.group.map_or_else(|| format!("SLURM_{stem}"), |group| format!("SLURM_{stem}_HET_GROUP_{group}"))
    }

    fn variable(&self, stem: &str) -> Option<String> {
        self.surroundings.variable(&self.name(stem)).map(|value| value.to_string_lossy().into_owned())
    }

    /// One number for each of `nodes`, unless the variable is missing or describes a step on fewer.
    fn per_node(&self, stem: &str, nodes: usize) -> Result<Option<Vec<u32>>, SpecError> {
        let counts = self.variable(stem).map(|text| expand_counts(&text)).transpose();
        Ok(counts.map_err(|problem| problem.at(&Origin::Name(self.name(stem))))?.filter(|counts| counts.len() == nodes))
    }

    fn read_hosts(&self) -> Result<Vec<Host>, SpecError> {
        let names = range::expand(&self.variable("JOB_NODELIST").unwrap_or_default());
        let names = names.map_err(|problem| problem.at(&Origin::Name(self.name("JOB_NODELIST"))))?;
        let tasks = self.per_node("TASKS_PER_NODE", names.len())?;
        // Without a task count, TASKS_PER_NODE only tells how many tasks the CPUs would hold.
        let is_stated = tasks.is_some() && self.variable("NTASKS").or(self.variable("NTASKS_PER_NODE")).is_some();
        let counts = tasks.map_or_else(|| self.per_node("JOB_CPUS_PER_NODE", names.len()), |tasks| Ok(Some(tasks)))?;
        let host = |(at, name): (usize, String)| {
            let count = counts.as_ref().and_then(|counts| NonZeroU32::new(counts[at]));
            if is_stated {
                Host { slots: count, ..Host::bare(name) }
            } else {
                Host { cpu_slots: count, ..Host::bare(name) }
            }
        };
        Ok(names.into_iter().enumerate().map(host).collect())
    }

    /// From `2` or `a100:2`; since Slurm 23.11 from `cpu=4,gres/gpu=2` or `gres/gpu:a100:2`.
    fn gpus_per_task(&self) -> Option<NonZeroU32> {
        let (plain, resources) = (self.variable("GPUS_PER_TASK"), self.variable("TRES_PER_TASK").unwrap_or_default());
        let is_gpu = |item: &&str| item.split([':', '/', '=']).take(2).eq(["gres", "gpu"]);
        let items: Vec<&str> = match &plain {
            Some(plain) => plain.split(',').collect(),
            None => resources.split(',').filter(is_gpu).collect(),
        };
        let counts = items.iter().filter_map(|item| item.rsplit([':', '=']).next()?.parse::<u32>().ok());
        let is_single = |stem| self.variable(stem).is_some_and(|how| how.contains("single:"));
        NonZeroU32::new(counts.fold(0, u32::saturating_add))
            .or((is_single("GPU_BIND") || is_single("TRES_BIND")).then_some(NonZeroU32::MIN))
    }

    fn step(&self) -> SlurmStep {
        let cpus = self.variable("NTASKS_PER_GPU").and(self.per_node("JOB_CPUS_PER_NODE", self.hosts.len()).ok());
        SlurmStep {
            job: self.variable("JOB_ID").or(self.variable("JOBID")).unwrap_or_default(),
            group: self.group,
            allocated: self.hosts.len(),
            nodes: Vec::new(),
            inherits_gpus: NOT_BY_NODE.iter().all(|stem| self.variable(stem).is_none()),
            cpus: cpus.flatten().filter(|cpus| cpus.iter().all(|&count| count == cpus[0])).and_then(|mut it| it.pop()),
        }
    }
}

/// Reads `4(x2),3` as 4, 4, 3.
pub fn expand_counts(text: &str) -> Result<Vec<u32>, Problem> {
    let mut counts = Vec::new();
    for item in text.split(',') {
        let (count, times) = item.strip_suffix(')').and_then(|item| item.split_once("(x")).unwrap_or((item, "1"));
        let (count, times) = (value::number(count)?, value::number(times)? as usize);
        if counts.len().saturating_add(times) > MAX_HOSTS {
            return Err(Problem::TooManyHosts);
        }
        counts.extend(std::iter::repeat_n(count, times));
    }
    Ok(counts)
}

/// Completes `settings.job`, whose hosts are chosen, with what follows from the allocation.
pub(crate) fn adopt(settings: &mut Settings, surroundings: &Surroundings) -> Result<(), SpecError> {
    let refuse = |advice| Err(Problem::Conflict(advice).at(&Origin::name("--transport")));
    let job = &mut settings.job;
    let allocation = if job.scheduler.is_some() { Allocation::read(surroundings)? } else { None };
    let Some(allocation) = allocation else {
        return match job.transport {
            Transport::Slurm => refuse("`slurm` needs an allocation; run this under sbatch or salloc"),
            Transport::Daemon if job.scheduler.is_some() && settings.transport_layer == Layer::Flags => refuse(ESCAPE),
            _ => Ok(()),
        };
    };
    // A standing setting is a default, which what the user asked of Slurm replaces.
    let gpus = allocation.gpus_per_rank(job);
    let is_open = |layer| layer <= Layer::Standing && matches!(gpus, GpusPerRank::Count(2..));
    // A mask that hides every GPU has made it a CPU job already.
    if settings.gpus_per_rank_layer.is_none_or(is_open) && job.policy.gpus_per_rank != GpusPerRank::Count(0) {
        job.policy.gpus_per_rank = gpus;
    }
    match job.transport {
        Transport::Daemon if settings.transport_layer == Layer::Flags => return refuse(ESCAPE),
        Transport::Ssh | Transport::Openssh if settings.transport_layer > Layer::Standing => return Ok(()),
        _ => job.transport = Transport::Slurm,
    }
    job.slurm_steps = allocation.steps(&job.hosts).map_err(|problem| problem.at(&Origin::Job))?;
    Ok(())
}

/// Whether the launcher is one of several tasks of an `srun`, each of which would launch the whole job.
pub(super) fn is_one_of_many(surroundings: &Surroundings) -> bool {
    let tasks = surroundings.variable("SLURM_STEP_NUM_TASKS");
    tasks.is_some_and(|tasks| tasks != "1") && surroundings.variable("SLURM_PTY_PORT").is_none()
}
