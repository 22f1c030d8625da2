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
