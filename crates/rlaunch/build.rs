//! Linker settings for the binary.

fn main() {
    // hwloc is linked in. Were its symbols exported, a libpmix loaded at run time would bind to
    // them instead of to the hwloc it was built against.
    println!("cargo:rustc-link-arg-bins=-Wl,--exclude-libs,ALL");
    // The build id names this binary in the nodes' caches.
    println!("cargo:rustc-link-arg-bins=-Wl,--build-id=sha1");
    println!("cargo:rerun-if-changed=crates/rlaunch/build.rs");
}
