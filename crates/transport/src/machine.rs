//! Who and where the launcher is.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::sync::LazyLock;

/// This machine's host name.
pub(crate) static HOST_NAME: LazyLock<String> =
    LazyLock::new(|| rustix::system::uname().nodename().to_string_lossy().into_owned());

/// The host name up to its first dot.
pub(crate) fn short_host_name() -> &'static str {
    HOST_NAME.split('.').next().unwrap_or_default()
}

/// The launcher's user. Like OpenSSH we believe the user database rather than `HOME`, where it has an entry.
pub(crate) static ACCOUNT: LazyLock<Account> = LazyLock::new(|| {
    let uid = rustix::process::getuid().as_raw();
    look_up(uid).unwrap_or_else(|| Account {
        uid,
        name: std::env::var("USER").unwrap_or_default(),
        home: std::env::home_dir().unwrap_or_default(),
    })
});

pub(crate) struct Account {
    pub uid: u32,
    pub name: String,
    pub home: PathBuf,
}

#[allow(unsafe_code)]
fn look_up(uid: u32) -> Option<Account> {
    let mut entry = std::mem::MaybeUninit::uninit();
    let mut strings = vec![0; 16 * 1024];
    let mut found = std::ptr::null_mut();
    // SAFETY: every pointer is to live storage of the stated size. `found` is null or points to `entry`,
    // whose strings are terminated and lie in `strings`, which outlives their use.
    let (name, home) = unsafe {
        libc::getpwuid_r(uid, entry.as_mut_ptr(), strings.as_mut_ptr(), strings.len(), &mut found);
        let entry = found.as_ref()?;
        (CStr::from_ptr(entry.pw_name), CStr::from_ptr(entry.pw_dir))
    };
    Some(Account { uid, name: name.to_string_lossy().into_owned(), home: OsStr::from_bytes(home.to_bytes()).into() })
}
