//! The MPI libraries on this machine, and building programs against them.

use std::fs::{self, DirBuilder, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use super::{Cmd, files, repository};

const NAMES: [&str; 5] = ["ompi4", "mpich4", "ompi5", "mpich5", "impi"];

/// The folder that `tests/lab/install-peers` fills.
pub fn peers() -> PathBuf {
    std::env::var_os("PEERS").map_or_else(|| "/var/tmp/rlaunch-peers".into(), PathBuf::from)
}

/// An installed MPI. `ompi4` and `mpich4` are the distribution's; `ompi5`, `mpich5` and `impi` are conda-forge's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mpi {
    pub name: &'static str,
}

impl Mpi {
    /// All that are installed, which includes the distribution's two.
    pub fn installed() -> Vec<Self> {
        let all = NAMES.into_iter().map(|name| Self { name });
        all.filter(|mpi| mpi.prefix().is_none() || mpi.launcher().exists()).collect()
    }

    /// The one of this name. Panics if it is not installed.
    #[track_caller]
    pub fn named(name: &str) -> Self {
        let found = Self::installed().into_iter().find(|mpi| mpi.name == name);
        found.unwrap_or_else(|| panic!("{name} is not installed; scripts/test installs it or leaves its tests out"))
    }

    /// Whether it is an Open MPI, which starts through PMIx. The others use PMI-1.
    pub fn is_open_mpi(self) -> bool {
        self.name.starts_with("ompi")
    }

    /// Where it is installed, unless it is the distribution's.
    pub fn prefix(self) -> Option<PathBuf> {
        (!matches!(self.name, "ompi4" | "mpich4")).then(|| peers().join(self.name))
    }

    /// Its own `mpirun`.
    pub fn launcher(self) -> PathBuf {
        match self.prefix() {
            Some(prefix) => prefix.join("bin/mpiexec"),
            None if self.is_open_mpi() => "/usr/bin/mpirun.openmpi".into(),
            None => "/usr/bin/mpiexec.mpich".into(),
        }
    }

    /// `examples/hello.c`, which prints `size=6 sum=15 nodes=3`.
    pub fn hello(self) -> PathBuf {
        self.compile("examples/hello.c")
    }

    /// Builds a C file of the repository, once for each version of its text. A lab's user can run the result.
    pub fn compile(self, source: &str) -> PathBuf {
        let source = repository(source);
        let version = BuildHasherDefault::<DefaultHasher>::default().hash_one((files::read(&source), self.prefix()));
        let folder = cache().join(format!("{}-{version:016x}", self.name));
        let program = folder.join(source.file_stem().unwrap());
        fs::create_dir_all(&folder).unwrap();
        let lock = File::open(&folder).unwrap();
        lock.lock().unwrap();
        if !program.exists() {
            let draft = folder.join("draft");
            self.compiler(&source).arg("-o").arg(&draft).run().success();
            for path in [&folder, &draft] {
                fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
            }
            fs::rename(draft, &program).unwrap();
        }
        program
    }

    fn compiler(self, source: &Path) -> Cmd {
        let Some(prefix) = self.prefix() else {
            return Cmd::tool(if self.is_open_mpi() { "mpicc.openmpi" } else { "mpicc.mpich" }).arg(source);
        };
        // Intel MPI's runtime has no headers; it follows MPICH's ABI.
        let headers = if self.name == "impi" { peers().join("mpich5") } else { prefix.clone() };
        let lib = prefix.join("lib");
        let compiler = Cmd::tool("gcc").arg(source).arg("-I").arg(headers.join("include"));
        compiler.arg("-L").arg(&lib).arg(format!("-Wl,-rpath,{}", lib.display())).arg("-lmpi")
    }
}

/// Not under `target`, which a lab's user may be unable to reach, nor `/tmp`, of which each lab host has its own.
fn cache() -> PathBuf {
    let uid = rustix::process::geteuid().as_raw();
    let folder = PathBuf::from(format!("/var/tmp/rlaunch-programs-{uid}"));
    DirBuilder::new().recursive(true).mode(0o755).create(&folder).unwrap();
    assert_eq!(fs::symlink_metadata(&folder).unwrap().uid(), uid, "{} is another user's", folder.display());
    fs::set_permissions(&folder, PermissionsExt::from_mode(0o755)).unwrap();
    folder
}
