use rlaunch_bind::GpusPerRank::{All, Count};

use super::{Place, place};
use crate::Transport;

/// An allocation with these variables, written without their `SLURM_`.
fn allocation(variables: &str) -> Place {
    let pairs = variables.split(' ').filter_map(|pair| pair.split_once('='));
    pairs.fold(place().variable("SLURM_JOB_ID", "7"), |place, (name, value)| {
        place.variable(&format!("SLURM_{name}"), value)
    })
}

const SEVEN: &str = "JOB_NODELIST=n[1-3] TASKS_PER_NODE=5,1(x2) NTASKS=7";

#[test]
fn a_task_count_gives_slots_and_cpus_alone_do_not() {
    assert_eq!(allocation(SEVEN).hosts("app"), "n1:5 n2:1 n3:1");
    let job = allocation("JOB_NODELIST=n[1-2] TASKS_PER_NODE=8(x2)").job("app");
    assert!(job.hosts.iter().all(|host| host.slots.is_none() && host.cpu_slots == 8.try_into().ok()));
    let in_step = allocation("JOB_NODELIST=n[1-2] TASKS_PER_NODE=1 NTASKS=1 JOB_CPUS_PER_NODE=4,2").job("app");
    assert_eq!(in_step.hosts[1].cpu_slots, 2.try_into().ok());
    allocation("JOB_NODELIST=n1 TASKS_PER_NODE=1(x999999)").refuses("app", &["SLURM_TASKS_PER_NODE", "limit"]);
}

#[test]
fn each_component_that_has_hosts_gets_a_step() {
    let place = allocation(
        "HET_SIZE=2 JOB_NODELIST=a JOB_NODELIST_HET_GROUP_0=a JOB_NODELIST_HET_GROUP_1=b[1-2] JOB_ID_HET_GROUP_1=8",
    );
    assert_eq!(place.job("app").slurm_steps.len(), 2);
    let [step] = &place.job("-H b2.ib app").slurm_steps[..] else { panic!() };
    assert_eq!((&*step.job, step.group, &step.nodes[..]), ("8", Some(1), &[(0, "b2".into())][..]));
}

#[test]
fn gpus_a_rank_follow_the_request() {
    for (request, line, expected) in [
        ("GPUS_PER_TASK=a100:2", "app", Count(2)),
        ("TRES_PER_TASK=cpu=4,gres/gpu=3", "app", Count(3)),
        ("TRES_PER_TASK=cpu:4,gres/gpu:a100:2,gres/gpumem:9", "-n 2 app", Count(2)),
        ("GPUS_PER_TASK=2", "--gpus-per-rank 1 app", Count(1)),
        ("GPUS_PER_TASK=2", "-x CUDA_VISIBLE_DEVICES= app", Count(0)),
        ("GPU_BIND=single:1", "app", Count(1)),
        ("", "app", All),
        ("", "-n 2 app", Count(1)),
        ("", "--torch app", Count(1)),
    ] {
        assert_eq!(
            allocation(&format!("{SEVEN} {request}")).job(line).policy.gpus_per_rank,
            expected,
            "{request} {line}"
        );
    }
}

#[test]
fn agents_start_through_srun_unless_ssh_is_asked_for() {
    assert_eq!(allocation(SEVEN).job("app").transport, Transport::Slurm);
    assert_eq!(allocation(SEVEN).variable("RLAUNCH_TRANSPORT", "daemon").job("app").transport, Transport::Slurm);
    assert_eq!(allocation(SEVEN).job("--transport ssh app").transport, Transport::Ssh);
    allocation(SEVEN).refuses("--transport daemon app", &["would escape"]);
    let pbs = place().variable("PBS_NODEFILE", "nodes").variable("PBS_JOBID", "1").file("nodes", "a\n");
    pbs.refuses("--transport daemon app", &["would escape"]);
    let standing = allocation(SEVEN).file("/home/u/.config/rlaunch/config.toml", "transport = 'ssh'");
    assert_eq!(standing.job("app").transport, Transport::Slurm);
    place().refuses("--transport slurm app", &["sbatch or salloc"]);
}

#[test]
fn one_of_several_tasks_may_not_launch_the_whole_job() {
    let task = allocation(&format!("{SEVEN} STEP_NUM_TASKS=7"));
    task.refuses("app", &["without srun", "rlaunch bind"]);
    assert_eq!(task.hosts("-H n2 app"), "n2:1");
    assert_eq!(task.variable("SLURM_PTY_PORT", "1").job("app").hosts.len(), 3);
}
