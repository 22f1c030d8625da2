//! When libpmix is loaded, which one, and for whom.

use super::{hello, open_mpis};
use crate::support::{Lab, Mpi, Sandbox};

/// Prints the libpmix files that the rank's agent has loaded.
const SHOW: &str = r#"awk '$6 ~ /libpmix.so/ && !seen[$6]++ { print $6 }' /proc/$PPID/maps"#;

#[test]
fn it_is_loaded_only_when_a_rank_calls_and_is_the_ranks_own() {
    let sandbox = Sandbox::new();
    sandbox.script("wrapper", &format!(r#"{SHOW}; echo; "$1" >/dev/null; {SHOW}"#));
    for mpi in Mpi::installed() {
        let job = sandbox.rlaunch("-n 1 ./wrapper").arg(mpi.hello()).run();
        if mpi.is_open_mpi() {
            let own = format!("\n{}/lib", mpi.prefix().unwrap_or("/usr".into()).display());
            assert!(job.success().stdout.starts_with(&own), "{job}");
        } else {
            job.success().stdout_is("\n");
        }
    }
}

#[test]
fn a_chosen_file_that_is_no_libpmix_fails_the_job_before_any_rank_runs_alone() {
    let sandbox = Sandbox::new();
    let text = sandbox.write("libpmix.so.2", "not a library");
    for mpi in open_mpis() {
        let job = sandbox.rlaunch("-n 2 --oversubscribe --pmix-lib").arg(&text).arg(mpi.hello()).run();
        job.status(125).stdout_is("").stderr_has(text.to_str().unwrap()).stderr_has("--pmix-lib");
    }
    sandbox.rlaunch("-n 2 --oversubscribe --pmix-lib").arg(&text).arg(Mpi::named("mpich4").hello()).run().success();
}

#[test]
fn lab_ompi5_and_ompi4_run_on_each_others_libpmix() {
    let lab = Lab::start(2);
    let (old, new) = (Mpi::named("ompi4"), Mpi::named("ompi5"));
    let system = format!("/usr/lib/{}-linux-gnu/libpmix.so.2", std::env::consts::ARCH).into();
    for (mpi, library) in [(old, new.prefix().unwrap().join("lib/libpmix.so.2")), (new, system)] {
        lab.rlaunch("-H n1:2,n2:2 --pmix-lib").arg(library).arg(mpi.hello()).run().success().stdout_is(&hello(4, 2));
    }
}

#[test]
fn lab_another_user_is_hung_up_on_and_the_job_goes_on() {
    let lab = Lab::start(1);
    lab.script("wait", r#"echo "${PMIX_SERVER_URI4##*:}"; until [ -e go ]; do sleep 0.05; done; exec "$1""#);
    let mut job = lab.rlaunch("-H n1:1 ./wait").arg(Mpi::named("ompi4").hello()).spawn();
    job.wait_for_lines(1);
    // An admitted client would be waited for, so `cat` would not end.
    let visit = format!("setpriv --reuid 65534 bash -c 'cat </dev/tcp/127.0.0.1/{}'", job.stdout().trim());
    lab.root("n1", &visit).run().success().stdout_is("");
    lab.write("go", "");
    job.wait().success().stdout_has(&hello(1, 1));
}

#[test]
fn lab_a_rank_that_becomes_another_user_fails_the_job() {
    let lab = Lab::start(1);
    for mpi in open_mpis() {
        let line = format!("rlaunch -n 2 --oversubscribe setpriv --reuid 65534 {}", mpi.hello().display());
        lab.root("n1", &line).env("HOME", "/tmp").run().status(125).stdout_is("").stderr_has("another user");
    }
}
