//! Answers the calls that the build redirects out of hwloc: its environment and libudev.
//!
//! hwloc thus loads no plugin, prints nothing and ignores variables meant for other programs' hwloc, while the
//! process's real environment stays as it is. Without libudev it only loses the model names of disks.
#![allow(unsafe_code)]

use std::ffi::{CStr, c_char, c_void};
use std::ptr;

/// The one variable that hwloc does get: with it an administrator corrects firmware that misplaces PCI devices.
pub const PCI_LOCALITY: &str = "HWLOC_PCI_LOCALITY";

#[unsafe(no_mangle)]
unsafe extern "C" fn rlaunch_hwloc_getenv(name: *const c_char) -> *const c_char {
    // SAFETY: hwloc passes a C string, as it would to getenv.
    match unsafe { CStr::from_ptr(name) }.to_str() {
        Ok("HWLOC_PLUGINS_PATH") => c"".as_ptr(),
        Ok("HWLOC_HIDE_ERRORS") => c"2".as_ptr(),
        // SAFETY: as above.
        Ok(PCI_LOCALITY) => unsafe { libc::getenv(name) },
        _ => ptr::null(),
    }
}

macro_rules! return_null {
    ($($name:ident($($argument:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name($(_: $argument),*) -> *mut c_void {
            ptr::null_mut()
        }
    )*};
}

return_null! {
    rlaunch_hwloc_udev_new();
    rlaunch_hwloc_udev_unref(*mut c_void);
    rlaunch_hwloc_udev_device_new_from_subsystem_sysname(*mut c_void, *const c_char, *const c_char);
    rlaunch_hwloc_udev_device_get_property_value(*mut c_void, *const c_char);
    rlaunch_hwloc_udev_device_unref(*mut c_void);
}
