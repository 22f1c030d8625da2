//! Tries to make a CUDA context on each GPU, in a process of its own: the driver may hang or crash, and the agent
//! must never hold a GPU.

use std::ffi::{c_int, c_uint, c_void};
use std::io::Read;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use rlaunch_core::env::Environment;

/// The first argument that makes the `rlaunch` binary the trial's process.
pub const TRIAL_FLAG: &str = "--cuda-trial";

const PATIENCE: Duration = Duration::from_secs(60);

/// Makes a context on every GPU that `environment` shows, and gives how many those are, or else the cause and remedy.
pub(crate) fn trial(environment: &Environment) -> Result<u32, String> {
    let mut command = Command::new("/proc/self/exe");
    command
        .arg(TRIAL_FLAG)
        .env_clear()
        .envs(environment)
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| format!("cannot start a trial of CUDA: {error}"))?;
    let give_up = Instant::now() + PATIENCE;
    while let Ok(None) = child.try_wait() {
        if Instant::now() > give_up {
            let _ = child.kill();
            return Err(format!(
                "CUDA did not answer within {PATIENCE:?}; look for Xid errors in `dmesg`, and reboot the node"
            ));
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let mut said = String::new();
    let _ = child.stdout.take().map(|mut output| output.read_to_string(&mut said));
    said.parse().map_err(|_| {
        if said.is_empty() { "CUDA crashed while it made a context; reinstall the driver".into() } else { said }
    })
}

/// The trial's process: prints the number of contexts made, or what went wrong.
pub fn run_trial() {
    print!("{}", contexts().map_or_else(|text| text, |count| count.to_string()));
}

#[allow(unsafe_code)]
fn contexts() -> Result<c_int, String> {
    let unusable = |error| {
        format!("cannot load CUDA's driver library ({error}); install it, or add its folder to LD_LIBRARY_PATH")
    };
    // SAFETY: this is the CUDA driver, which any rank would load, and each function has the signature that `cuda.h`
    // gives it. Every pointer is to a local that outlives the call.
    unsafe {
        let cuda = std::mem::ManuallyDrop::new(libloading::Library::new("libcuda.so.1").map_err(unusable)?);
        let init = cuda.get::<unsafe extern "C" fn(c_uint) -> c_int>(b"cuInit").map_err(unusable)?;
        let count = cuda.get::<unsafe extern "C" fn(*mut c_int) -> c_int>(b"cuDeviceGetCount").map_err(unusable)?;
        let retain = cuda
            .get::<unsafe extern "C" fn(*mut *mut c_void, c_int) -> c_int>(b"cuDevicePrimaryCtxRetain")
            .map_err(unusable)?;
        let mut devices = 0;
        check(init(0))?;
        check(count(&mut devices))?;
        (0..devices).try_for_each(|device| check(retain(&mut std::ptr::null_mut(), device))).map(|()| devices)
    }
}

fn check(status: c_int) -> Result<(), String> {
    let remedy = match status {
        0 => return Ok(()),
        2 => "a GPU's memory is full; see who holds it with nvidia-smi",
        34 => "a stub libcuda comes first in LD_LIBRARY_PATH; take the `stubs` folder out of it",
        46 => "a GPU is in exclusive mode and taken; see by whom with nvidia-smi",
        100 => "it sees no GPU; check the permissions of /dev/nvidia*",
        802 => "the NVSwitch fabric is not ready; start nvidia-fabricmanager",
        803 | 804 => {
            "libcuda does not fit the kernel module; reboot the node, or take a `compat` folder out of LD_LIBRARY_PATH"
        }
        999 => "the nvidia_uvm module is missing or stale; run `nvidia-modprobe -u -c=0`, or reload the module",
        _ => "look for Xid errors in `dmesg`",
    };
    Err(format!("CUDA cannot make a context (error {status}): {remedy}"))
}
