//! Copying files to nodes that share no file system. In a lab, each host has its own `/tmp`.

use super::cluster;

const PROJECT: &str = "mkdir -p /tmp/work/data && cd /tmp/work && head -c 3000000 /dev/urandom >data/big && echo one >input \
    && printf '#!/bin/sh\\ncat input; cksum <data/big; eval \"$1\"' >app && chmod +x app";

#[test]
fn lab_a_program_and_its_files_are_copied_and_taken_away() {
    let lab = cluster(2);
    let sum = lab.shell("head", &format!("{PROJECT} && cksum <data/big")).run().success().stdout.clone();
    let job = "cd /tmp/work && rlaunch -H head:1,n1:1,n2:1 --preload-binary --preload-files input,data ./app";
    lab.shell("head", job).run().success().lines_are(&[["one", sum.trim()]; 3].concat());
    assert_eq!([lab.files("n1"), lab.files("n2")].concat(), [""; 0]);
    lab.shell("head", "cat /tmp/work/input; ls -A /tmp/work").run().stdout_is("one\napp\ndata\ninput\n");
}

#[test]
fn lab_what_the_job_wrote_stays_and_a_different_file_is_never_replaced() {
    let lab = cluster(1);
    lab.shell("head", PROJECT).run().success();
    let job = "cd /tmp/work && rlaunch -H n1:1 --preload-binary --preload-files input,data/big ./app 'echo two >>input; echo 42 >result'";
    lab.shell("head", job).run().success();
    lab.shell("head", job).run().status(125).stderr_has("n1: cannot copy input").stdout_is("");
    lab.shell("n1", "cd /tmp/work; ls -A; cat input result").run().stdout_is("input\nresult\none\ntwo\n42\n");
    lab.rlaunch("-H n1 --preload-files absent true").run().status(2).stderr_has("absent");
}

#[test]
fn lab_jobs_that_share_a_copy_leave_it_to_the_last() {
    let lab = cluster(1);
    lab.shell("head", PROJECT).run().success();
    let start = || {
        let mut job = lab
            .shell(
                "head",
                "cd /tmp/work; exec rlaunch -H n1:1 --preload-files input sh -c 'echo up; read go; cat input'",
            )
            .spawn();
        job.wait_for_lines(1);
        job
    };
    for mut job in [start(), start()] {
        job.send("go\n");
        job.wait().success().stdout_is("up\none\n");
    }
    assert_eq!(lab.files("n1"), [""; 0]);
}

#[test]
fn lab_a_python_script_is_checked_and_copied_in_place_of_python() {
    let lab = cluster(1);
    let head = |line: &str| lab.shell("head", &format!("cd /tmp; echo 'print(42)' >train.py; rlaunch {line}")).run();
    head("-H n1:1 --torch train.py").status(127).stderr_has("n1: train.py was not found");
    head("doctor -H n1:1 --torch train.py").status(1);
    head("doctor -H n1:1 --torch --preload-binary train.py").success();
    head("-H n1:1 --torch --preload-binary /tmp/train.py").success().stdout_is("42\n");
    head("-H n1:1 --preload-binary -m train").status(2).stderr_has("--preload-files");
    assert_eq!(lab.files("n1"), [""; 0]);
}
