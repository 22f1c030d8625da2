//! The process's one libpmix server. It starts with the first job that needs it and is never stopped.
#![allow(unsafe_code)]

use std::ffi::{c_char, c_int};
use std::sync::{Mutex, PoisonError, mpsc};

use bytes::Bytes;

use super::abi::{self, Info, Infos, Opaque, Process, Status, StatusCallback};
use super::hello::Version;
use super::{Failure, callbacks, description, environ, loader};
use crate::World;

type Done = Option<StatusCallback>;
type Found = unsafe extern "C" fn(Status, *const u8, usize, Opaque);

/// The library's functions, under their names less `PMIx_server_`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Library {
    version: Version,
    init: unsafe extern "C" fn(*const *const (), *const Info, usize) -> Status,
    register_nspace: unsafe extern "C" fn(*const u8, c_int, *const Info, usize, Done, Opaque) -> Status,
    deregister_nspace: unsafe extern "C" fn(*const u8, Done, Opaque),
    register_client: unsafe extern "C" fn(*const Process, libc::uid_t, libc::gid_t, Opaque, Done, Opaque) -> Status,
    setup_fork: unsafe extern "C" fn(*const Process, *mut *mut *mut c_char) -> Status,
    dmodex_request: unsafe extern "C" fn(*const Process, Found, Opaque) -> Status,
}

/// A job that the library knows.
#[derive(Clone, Copy, Debug)]
pub(super) struct Registration {
    pub(super) library: Library,
    /// Where the library listens, on 127.0.0.1.
    pub(super) port: u16,
}

/// The started library, and the namespaces that it knows.
static RUNNING: Mutex<Option<(Library, Vec<String>)>> = Mutex::new(None);

/// Tells the library of a job, first starting one that suits `client` if none runs. Blocks.
pub(super) fn register(world: &World, client: Version) -> Result<Registration, Failure> {
    let mut running = RUNNING.lock().unwrap_or_else(PoisonError::into_inner);
    let (library, namespaces) = match &mut *running {
        Some(running) => running,
        none => none.insert((environ::with_settings(world, || Library::start(world, client))?, Vec::new())),
    };
    for ended in namespaces.extract_if(.., |namespace| !callbacks::jobs().contains_key(namespace.as_bytes())) {
        library.forget(&ended);
    }
    library.describe(world)?;
    namespaces.push(world.namespace.clone());
    Ok(Registration { library: *library, port: library.port(world)? })
}

impl Library {
    fn start(world: &World, client: Version) -> Result<Self, Failure> {
        let library = loader::load(world, |handle| {
            let library = Self::bind(handle).map_err(|_| "it is not a PMIx library".to_owned())?;
            let version = library.version;
            version.serves(client).then_some(library).ok_or_else(|| format!("PMIx {version} is too old for {client}"))
        })?;
        let (module, infos) = (callbacks::module(), Infos::new(description::server(world)));
        // SAFETY: the module is longer than any version's, and the library copies what it keeps.
        check("start", unsafe { (library.init)(module.as_ptr(), infos.list.as_ptr(), infos.list.len()) })?;
        Ok(library)
    }

    fn bind(handle: &loader::Handle) -> Result<Self, libloading::Error> {
        // SAFETY: the types are those of `pmix_server.h`, and a library that is accepted is never unloaded.
        unsafe {
            let version = handle.get::<unsafe extern "C" fn() -> *const c_char>(b"PMIx_Get_version")?();
            Ok(Self {
                version: Version::find(&abi::text(version).unwrap_or_default()),
                init: *handle.get(b"PMIx_server_init")?,
                register_nspace: *handle.get(b"PMIx_server_register_nspace")?,
                deregister_nspace: *handle.get(b"PMIx_server_deregister_nspace")?,
                register_client: *handle.get(b"PMIx_server_register_client")?,
                setup_fork: *handle.get(b"PMIx_server_setup_fork")?,
                dmodex_request: *handle.get(b"PMIx_server_dmodex_request")?,
            })
        }
    }

    fn describe(&self, world: &World) -> Result<(), Failure> {
        let session = description::session_folder(world);
        std::fs::create_dir_all(session.join("job")).map_err(Failure::Io)?;
        let (job, infos) = (Process::new(&world.namespace, 0), Infos::new(description::job(world, &session)));
        let (local_size, list) = (world.local_ranks().count() as c_int, &infos.list);
        // SAFETY: the arguments outlive the operation, which `complete` waits for.
        let status = complete(|done, argument| unsafe {
            (self.register_nspace)(job.namespace.as_ptr(), local_size, list.as_ptr(), list.len(), done, argument)
        });
        check("register the job", status)?;

        let (user, group) = (rustix::process::geteuid().as_raw(), rustix::process::getegid().as_raw());
        world.local_ranks().try_for_each(|rank| {
            // SAFETY: as above.
            let status = complete(|done, argument| unsafe {
                (self.register_client)(&Process { rank, ..job }, user, group, std::ptr::null_mut(), done, argument)
            });
            check("register a rank", status)
        })
    }

    fn forget(&self, namespace: &str) {
        let job = Process::new(namespace, 0);
        complete(|done, argument| {
            // SAFETY: the name outlives the operation, which `complete` waits for.
            unsafe { (self.deregister_nspace)(job.namespace.as_ptr(), done, argument) };
            abi::SUCCESS
        });
    }

    /// The library gives its address only among the variables for a rank.
    fn port(&self, world: &World) -> Result<u16, Failure> {
        let process = Process::new(&world.namespace, world.local_ranks().next().unwrap_or(0));
        let mut table = std::ptr::null_mut();
        // SAFETY: a null table is an empty one.
        check("give its address", unsafe { (self.setup_fork)(&process, &mut table) })?;
        // SAFETY: after success the table is strings up to a null. It is a kilobyte once a job, and is not freed.
        let mut variables = (0..).map_while(|index| unsafe { abi::text(*table.add(index)) });
        let address =
            variables.find(|variable| variable.starts_with("PMIX_SERVER_URI") && variable.contains("tcp4://"));
        let port = address.and_then(|address| address.rsplit_once(':')?.1.parse().ok());
        port.ok_or(Failure::Library { step: "listen on 127.0.0.1", status: abi::NOT_FOUND })
    }

    /// Calls `answer`, on any thread, with what a local rank has published, as soon as it has.
    pub(super) fn look_up(&self, namespace: &str, rank: u32, answer: impl FnOnce(Option<Bytes>) + Send + 'static) {
        type Answer = Box<dyn FnOnce(Option<Bytes>) + Send>;
        unsafe extern "C" fn found(status: Status, data: *const u8, length: usize, argument: Opaque) {
            // SAFETY: this is called once, with the box from below and an array of that length.
            let (answer, data) = unsafe { (Box::from_raw(argument.cast::<Answer>()), abi::slice(data, length)) };
            answer((status == abi::SUCCESS).then(|| Bytes::copy_from_slice(data)));
        }
        let argument = callbacks::lend::<Answer>(Box::new(answer));
        // SAFETY: the library copies the process, and calls back only if it accepts the request.
        unsafe {
            let status = (self.dmodex_request)(&Process::new(namespace, rank), found, argument);
            if status != abi::SUCCESS {
                found(status, std::ptr::null(), 0, argument);
            }
        }
    }
}

/// Begins an operation and waits for its callback.
fn complete(begin: impl FnOnce(Done, Opaque) -> Status) -> Status {
    unsafe extern "C" fn done(status: Status, argument: Opaque) {
        // SAFETY: this is called once, with the box from below.
        let _ = unsafe { Box::from_raw(argument.cast::<mpsc::Sender<Status>>()) }.send(status);
    }
    let (sender, receiver) = mpsc::channel::<Status>();
    match begin(Some(done), callbacks::lend(sender)) {
        abi::SUCCESS => receiver.recv().unwrap_or(abi::NOT_FOUND),
        status => status,
    }
}

fn check(step: &'static str, status: Status) -> Result<(), Failure> {
    if matches!(status, abi::SUCCESS | abi::DONE) { Ok(()) } else { Err(Failure::Library { step, status }) }
}

/// Keeps signals from this thread and so from those that the library starts on it.
pub(super) fn block_signals() {
    let mut all = std::mem::MaybeUninit::uninit();
    // SAFETY: the first call fills the set that the second reads.
    unsafe {
        libc::sigfillset(all.as_mut_ptr());
        libc::pthread_sigmask(libc::SIG_BLOCK, all.as_ptr(), std::ptr::null_mut());
    }
}
