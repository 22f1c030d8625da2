#![no_main]

libfuzzer_sys::fuzz_target!(|contents: &[u8]| {
    rlaunch_fuzz::job(["--config", "f", "app"], contents);
});
