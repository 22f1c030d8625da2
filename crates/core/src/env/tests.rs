use super::*;

fn variables(text: &str) -> Variables {
    text.split_whitespace()
        .filter_map(|pair| pair.split_once('='))
        .map(|(name, value)| (name.into(), value.into()))
        .collect()
}

/// The shared environment as text, given the launcher's, the program's own and the node's.
fn built(setup: Setup, launcher: &str, given: &str, node: &str) -> String {
    let program = Program { argv: Vec::new(), variables: variables(given), folder: "/work".into() };
    let setup = Setup { environment: carried(variables(launcher), setup.clean_env), ..setup };
    let environment = shared(&setup, &program, &variables(node).into_iter().collect());
    environment
        .iter()
        .map(|(name, value)| format!("{}={}", name.display(), value.display()))
        .collect::<Vec<_>>()
        .join(" ")
}

#[test]
fn the_login_and_the_masks_are_the_nodes_and_the_rest_the_launchers() {
    let launcher = "A=1 HOME=/l SSH_TTY=l CUDA_VISIBLE_DEVICES=3 PMI_FD=4 PMIX_RANK=0 PMIX_MCA_x=y";
    let node = "A=2 B=2 HOME=/n PMIX_SERVER_URI4=n";
    assert_eq!(built(Setup::default(), launcher, "", node), "A=1 B=2 HOME=/n PMIX_MCA_x=y PWD=/work");
    assert_eq!(built(Setup::default(), launcher, "A=3 HOME=/x", "HOME=/n"), "A=3 HOME=/x PMIX_MCA_x=y PWD=/work");
}

#[test]
fn search_paths_are_the_prefix_then_the_launchers_then_the_nodes() {
    let setup = Setup { prefix: Some("/p".into()), ..Setup::default() };
    let expected = "LD_LIBRARY_PATH=/p/lib:/p/lib64 PATH=/p/bin:/l:/bin:/n PWD=/work";
    assert_eq!(built(setup, "PATH=/l:/bin LD_LIBRARY_PATH=", "", "PATH=/bin:/n"), expected);
    assert_eq!(built(Setup::default(), "LD_LIBRARY_PATH=", "", "LD_LIBRARY_PATH=/n"), "LD_LIBRARY_PATH=/n PWD=/work");
}

#[test]
fn a_clean_environment_keeps_the_login_and_the_search_paths() {
    let (setup, local) = (Setup { clean_env: true, ..Setup::default() }, "A=1 HOME=/h PATH=/bin");
    assert_eq!(built(setup, local, "B=2", local), "B=2 HOME=/h PATH=/bin PWD=/work");
}

#[test]
fn slurms_word_on_the_job_is_the_launchers_and_on_the_node_the_agents() {
    let launcher = "SLURM_CPUS_PER_TASK=2 SLURM_CPUS_ON_NODE=8 SLURM_JOB_GPUS=0,1 SLURMD_NODENAME=n1 SLURM_TASK_PID=5";
    let node = "SLURM_CPUS_ON_NODE=4 SLURMD_NODENAME=n2 SLURM_JOB_UID=7 SLURM_EXTERNAL_LAUNCHER=1 SLURM_OVERLAP=1";
    let expected = "PWD=/work SLURMD_NODENAME=n2 SLURM_CPUS_ON_NODE=4 SLURM_CPUS_PER_TASK=2 SLURM_JOB_UID=7";
    assert_eq!(built(Setup::default(), launcher, "", node), expected);
}
