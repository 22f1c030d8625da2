//! Open MPI parameters, some of which are meant for the launcher, and the `ssh` arguments that they carry.

use std::ffi::{OsStr, OsString};

use super::{Given, Key, value};
use crate::{Origin, Problem, SpecError, Surroundings};

/// Options, each with its value.
pub(super) type Translation = Vec<(Key, OsString)>;

/// What `--mca name value` means.
pub(crate) fn translate(name: &str, value: &OsStr) -> Result<Translation, Problem> {
    if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return Err(Problem::Expected(
            name.into(),
            "the name of a parameter, then its value, as in `--mca btl tcp,self`",
        ));
    }
    Ok(for_launcher(name, value)?.unwrap_or_else(|| {
        let mut setting = OsString::from(format!("OMPI_MCA_{name}="));
        setting.push(value);
        vec![(Key::SharedExport, setting)]
    }))
}

/// The meaning of a parameter that mpirun itself would act on.
fn for_launcher(name: &str, value: &OsStr) -> Result<Option<Translation>, Problem> {
    let text = value.to_string_lossy();
    let same = |key| vec![(key, value.to_owned())];
    Ok(Some(match name {
        "plm_rsh_args" | "plm_ssh_args" => ssh_arguments(&text)?,
        "plm_rsh_agent" | "plm_ssh_agent" | "orte_rsh_agent" => {
            ssh_command(text.split(" : ").next().unwrap_or_default())?
        }
        "rmaps_base_oversubscribe" => same(Key::Oversubscribe),
        "rmaps_base_mapping_policy" | "rmaps_default_mapping_policy" => same(Key::MapBy),
        "rmaps_base_ranking_policy" | "rmaps_default_ranking_policy" => same(Key::RankBy),
        "rmaps_ppr_n_pernode" => same(Key::PerNode),
        "rmaps_ppr_pernode" if value::switch(&text)? => vec![(Key::PerNode, "1".into())],
        "rmaps_base_cpus_per_proc" | "rmaps_base_cpus_per_rank" => same(Key::CpusPerRank),
        "rmaps_ppr_n_persocket" | "rmaps_ppr_pattern" | "rmaps_rank_file_path" | "orte_rankfile" => {
            return Err(Problem::Unsupported(name.into(), super::peers::PLACE_BY_HOSTFILE));
        }
        "hwloc_base_cpu_set" | "hwloc_base_cpu_list" | "hwloc_default_cpu_list" => {
            return Err(Problem::Unsupported(name.into(), super::peers::CHOOSE_CPUS));
        }
        "hwloc_base_binding_policy" | "hwloc_default_binding_policy" => same(Key::BindTo),
        "hwloc_base_report_bindings" => same(Key::ReportBindings),
        "orte_default_hostfile" | "prte_default_hostfile" => same(Key::Hostfile),
        "orte_tag_output" => same(Key::Label),
        "orte_abort_on_non_zero_status" => vec![(Key::KeepGoing, (!value::switch(&text)?).to_string().into())],
        "mca_base_env_list" => {
            text.split(';').filter(|item| !item.is_empty()).map(|item| (Key::SharedExport, item.into())).collect()
        }
        _ => return Ok(None),
    }))
}

/// What the variables that configure mpirun and Hydra ask for. Cluster operators, such as Kubeflow's, set them.
pub(crate) fn from_variables(surroundings: &Surroundings) -> Result<Vec<Given>, SpecError> {
    let mut given = Vec::new();
    // Inside a rank they describe the enclosing job: mpirun turns its own options into such variables.
    if surroundings.variable("OMPI_COMM_WORLD_RANK").is_some() {
        return Ok(given);
    }
    for (name, value) in surroundings.variables.iter().filter(|(_, value)| !value.is_empty()) {
        let Some(name) = name.to_str() else { continue };
        let translation = match (name, name.strip_prefix("OMPI_MCA_").or_else(|| name.strip_prefix("PRTE_MCA_"))) {
            ("HYDRA_HOST_FILE" | "I_MPI_HYDRA_HOST_FILE", _) => vec![(Key::Hostfile, value.clone())],
            ("MPIEXEC_TIMEOUT", _) if value != "-1" => vec![(Key::Timeout, value.clone())],
            // Sites name their scheduler's own remote shell here, which is no reason to refuse every job.
            (_, Some(parameter)) if parameter.ends_with("_agent") => {
                for_launcher(parameter, value).ok().flatten().unwrap_or_default()
            }
            (_, Some(parameter)) => {
                for_launcher(parameter, value).map_err(|problem| problem.at(&Origin::name(name)))?.unwrap_or_default()
            }
            _ => continue,
        };
        given.extend(translation.into_iter().map(|(key, value)| Given { key, value, origin: Origin::name(name) }));
    }
    Ok(given)
}

/// Translates a remote shell command, which must be `ssh`.
pub(super) fn ssh_command(command: &str) -> Result<Translation, Problem> {
    let (program, arguments) = command.trim().split_once(' ').unwrap_or((command.trim(), ""));
    if program.rsplit('/').next() != Some("ssh") {
        let advice = "agents start through SSH, Slurm or the daemon; see --transport and --ssh-option";
        return Err(Problem::Unsupported(command.into(), advice));
    }
    ssh_arguments(arguments)
}

/// Translates arguments of `ssh` into the options of ssh_config that they stand for.
pub(super) fn ssh_arguments(arguments: &str) -> Result<Translation, Problem> {
    let words = shlex::split(arguments).ok_or_else(|| Problem::Expected(arguments.into(), "matching quotes"))?;
    let mut words = words.iter().map(String::as_str);
    let mut options = Vec::new();
    while let Some(word) = words.next() {
        let unsupported =
            || Problem::Unsupported(format!("ssh {word}").into(), "use --ssh-option KEY=VALUE, or ~/.ssh/config");
        let mut letters = word.strip_prefix('-').ok_or_else(unsupported)?.chars();
        while let Some(letter) = letters.next() {
            let option = match letter {
                'q' | 'v' | 'x' | 'X' | 'Y' | 'T' | 'a' => continue,
                '4' => "AddressFamily=inet",
                '6' => "AddressFamily=inet6",
                'A' => "ForwardAgent=yes",
                'C' => "Compression=yes",
                'K' => "GSSAPIAuthentication=yes",
                'p' => "Port=",
                'l' => "User=",
                'i' => "IdentityFile=",
                'J' => "ProxyJump=",
                'c' => "Ciphers=",
                'b' => "BindAddress=",
                'o' => "",
                _ => return Err(unsupported()),
            };
            let mut option = option.to_owned();
            if option.is_empty() || option.ends_with('=') {
                let attached =
                    Some(std::mem::replace(&mut letters, "".chars()).as_str()).filter(|rest| !rest.is_empty());
                option +=
                    attached.or_else(|| words.next()).ok_or_else(|| Problem::MissingValue(word.into(), "a value"))?;
            }
            options.push((Key::SshOption, option.into()));
        }
    }
    Ok(options)
}
