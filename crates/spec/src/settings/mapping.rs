//! The values of `--map-by` and `--bind-to`, with the modifiers that Open MPI and Hydra allow after them.

use rlaunch_bind::{BindTo, Policy};

use crate::options::{table, value};
use crate::{JobSpec, MapBy, Problem};

/// Reads `slot`, `node` or `ppr:N:node`, and modifiers such as `:PE=8`.
pub(super) fn map_by(text: &str, job: &mut JobSpec) -> Result<(), Problem> {
    let lower = text.to_ascii_lowercase();
    let mut fields = lower.split([':', ',']);
    match fields.next().unwrap_or_default() {
        "" if !text.is_empty() => {}
        // All of these fill one host after another, and rlaunch always spreads a host's ranks over its parts.
        "slot" | "core" | "socket" | "package" | "numa" => job.map_by = MapBy::Slot,
        "node" => job.map_by = MapBy::Node,
        "ppr" => match (fields.next(), fields.next()) {
            (Some(count), Some("node")) => (job.per_node, job.map_by) = (Some(value::ranks(count)?), MapBy::Slot),
            _ => {
                let advice = "use --per-node, or ppr:N:node; a node's ranks are spread over its GPUs and sockets";
                return Err(Problem::Unsupported(text.into(), advice));
            }
        },
        _ => return Err(Problem::NoSuchChoice(text.into(), &["slot", "node", "ppr:N:node"])),
    }
    for modifier in fields {
        match (modifier, modifier.strip_prefix("pe=")) {
            (_, Some(cores)) => job.policy.cpus_per_rank = Some(value::positive(cores)?),
            ("oversubscribe", _) => job.oversubscribe = true,
            ("nooversubscribe", _) => job.oversubscribe = false,
            ("corecpus", _) => {}
            _ => {
                return Err(Problem::Unsupported(
                    text.into(),
                    "the modifiers are PE=N, OVERSUBSCRIBE and NOOVERSUBSCRIBE",
                ));
            }
        }
    }
    Ok(())
}

/// Reads a level, Hydra's `core:N`, and Open MPI's modifiers.
pub(super) fn bind_to(text: &str, policy: &mut Policy) -> Result<(), Problem> {
    let lower = text.to_ascii_lowercase();
    let mut fields = lower.split([':', ',']);
    policy.bind_to = match fields.next().unwrap_or_default() {
        "gpu" => BindTo::Gpu,
        "fill" => BindTo::Fill,
        "core" => BindTo::Core,
        "numa" => BindTo::Numa,
        "socket" | "package" => BindTo::Socket,
        "none" => BindTo::None,
        "hwthread" => return Err(Problem::Unsupported(text.into(), "ranks get whole cores; use --bind-to core")),
        _ => return Err(Problem::NoSuchChoice(text.into(), table::BIND_TO)),
    };
    for modifier in fields {
        match (modifier, value::positive(modifier)) {
            ("overload-allowed" | "if-supported", _) => {}
            (_, Ok(cores)) if policy.bind_to == BindTo::Core => policy.cpus_per_rank = Some(cores),
            _ => return Err(Problem::Unsupported(text.into(), "give the level alone, and see --cpus-per-rank")),
        }
    }
    Ok(())
}
