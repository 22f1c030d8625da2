//! Links hwloc in, so that a copy of the binary runs on nodes that lack it.

use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;
use std::{env, fs};

/// What hwloc calls that `src/hwloc/hooks.rs` answers instead, under the prefix `rlaunch_hwloc_`.
const HOOKS: [&str; 6] = [
    "getenv",
    "udev_new",
    "udev_unref",
    "udev_device_new_from_subsystem_sysname",
    "udev_device_get_property_value",
    "udev_device_unref",
];

fn main() -> Result<(), Box<dyn Error>> {
    let archive = Path::new(&pkg_config::get_variable("hwloc", "libdir")?).join("libhwloc.a");
    if !archive.exists() {
        return Err(format!("{} is missing; install hwloc's static library (libhwloc-dev)", archive.display()).into());
    }
    let out = env::var("OUT_DIR")?;
    let objcopy = env::var("OBJCOPY").unwrap_or_else(|_| "objcopy".into());
    let status = Command::new(&objcopy)
        .args(HOOKS.map(|name| format!("--redefine-sym={name}=rlaunch_hwloc_{name}")))
        .arg(&archive)
        .arg(Path::new(&out).join("librlaunch_hwloc.a"))
        .status()
        .map_err(|error| format!("cannot run {objcopy} (from binutils): {error}"))?;
    if !status.success() {
        return Err(format!("{objcopy} failed on {}", archive.display()).into());
    }
    println!("cargo:rustc-link-search=native={out}");
    // All of it, or a linker that reads its inputs in order takes some symbols from the shared libhwloc.
    println!("cargo:rustc-link-lib=static:+whole-archive=rlaunch_hwloc");
    println!("cargo:rerun-if-env-changed=OBJCOPY");

    // A cached machine is good only for the code that made it.
    let mut hasher = DefaultHasher::new();
    for input in [&archive, Path::new("src/machine.rs"), Path::new("src/hwloc/mod.rs")] {
        fs::read(input)?.hash(&mut hasher);
        println!("cargo:rerun-if-changed={}", input.display());
    }
    println!("cargo:rustc-env=MACHINE_FORMAT={:x}", hasher.finish());
    Ok(())
}
