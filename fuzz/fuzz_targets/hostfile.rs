#![no_main]

use rlaunch_spec::Host;

fn line(host: &Host) -> String {
    let attributes = [
        host.user.as_ref().map(|user| format!(" user={user}")),
        host.port.map(|port| format!(" port={port}")),
        host.slots.map(|slots| format!(" slots={slots}")),
        host.max_slots.map(|most| format!(" max_slots={most}")),
    ];
    format!("{}{}\n", host.name, attributes.into_iter().flatten().collect::<String>())
}

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    let hosts = |contents: &[u8]| rlaunch_fuzz::job(["-n", "1", "-f", "f", "app"], contents).map(|job| job.hosts);
    // A long list of long names, written out, would pass the limit on a file's size.
    if let Some(found) = hosts(contents).filter(|found| found.len() < 1000) {
        assert_eq!(hosts(found.iter().map(line).collect::<String>().as_bytes()), Some(found));
    }
});
