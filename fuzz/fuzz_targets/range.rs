#![no_main]

use rlaunch_spec::hosts::range::{expand, fold};

libfuzzer_sys::fuzz_target!(|list: &str| {
    let Ok(mut names) = expand(list) else { return };
    assert!(names.len() <= rlaunch_spec::MAX_HOSTS && names.iter().all(|name| name.len() <= 255));
    let mut again = expand(&fold(&names.iter().map(String::as_str).collect::<Vec<_>>())).unwrap();
    names.sort_unstable();
    again.sort_unstable();
    assert_eq!(again, names);
});
