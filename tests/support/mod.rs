//! The test harness: places to run the binary under test, and ways to check what it did.
//!
//! | Place | What it is | Needs root |
//! |---|---|---|
//! | [`Sandbox`] | A temporary home folder on this machine, with a clean environment | no |
//! | [`Sshd`] | A real sshd on loopback, to which every host name leads | no |
//! | [`Lab`] | Hosts `head`, `n1`..`nN` in network namespaces, with sshd and, if asked, Slurm | yes |
//!
//! Each place hands out a [`Cmd`]. [`Cmd::run`] gives an [`Outcome`] with assertions, and [`Cmd::spawn`] a
//! [`Running`] process to feed and signal. Every wait has a time limit, and a failure shows the output so far.
//! Whatever a place still holds when it is dropped is killed and removed.
//!
//! ```ignore
//! #[test]
//! fn ranks_know_their_number() {
//!     let sandbox = Sandbox::new();
//!     sandbox.rlaunch("-n 2 sh -c 'echo $RLAUNCH_RANK'").run().success().lines_are(&["0", "1"]);
//!     sandbox.write("hosts", "a slots=x\n");
//!     sandbox.rlaunch("-f hosts true").env("NO_COLOR", "1").run().status(2).stderr_has("hosts:1");
//! }
//!
//! #[test]
//! fn hosts_are_reached_over_ssh() {
//!     let (sandbox, sshd) = (Sandbox::new(), Sshd::start(&["MaxSessions 1"]));
//!     sandbox.rlaunch("").args(sshd.options()).line("-H a:1,b:1 true").run().success();
//! }
//!
//! #[test]
//! fn lab_every_mpi_forms_one_world() {
//!     let lab = Lab::start(3); // or Lab::builder(3).decoy().slurm(&["KillWait=1"]).start()
//!     lab.hostfile("hosts", 2);
//!     for mpi in Mpi::installed() {
//!         lab.rlaunch("-n 6 -f hosts").arg(mpi.hello()).run().success().stdout_is("size=6 sum=15 nodes=3\n");
//!     }
//!     let mut job = lab.rlaunch("-f hosts sh -c 'echo up; exec sleep 600'").spawn();
//!     job.wait_for_lines(6);
//!     job.signal(Signal::INT);
//!     job.wait().status(130);
//!     lab.assert_clean();
//! }
//! ```
//!
//! # Test names
//!
//! A test never skips itself. `scripts/test` leaves out by name what the machine cannot run, and lists it:
//!
//! - A test that starts a [`Lab`] is named `lab_...`, or lies in a module named `lab`. The harness checks this.
//! - A test that needs [`Mpi::named`] `ompi5`, `mpich5` or `impi` has that word in its name. Debian's `ompi4` and
//!   `mpich4` are always there, and [`Mpi::installed`] gives whichever are.

mod cmd;
mod files;
mod lab;
mod mpi;
mod outcome;
mod processes;
mod running;
mod sandbox;
mod selftest;
mod sshd;
mod wait;

pub use cmd::Cmd;
pub use files::{RLAUNCH, repository, topology};
pub use lab::Lab;
pub use mpi::{Mpi, peers};
pub use outcome::Outcome;
pub use processes::{Process, send_signal};
pub use running::Running;
pub use rustix::process::Signal;
pub use sandbox::Sandbox;
pub use sshd::Sshd;
pub use wait::wait_until;
