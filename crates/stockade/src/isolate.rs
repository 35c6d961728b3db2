//! One running copy of a module, and what it is granted.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use stockade_linux::{Linux, Policy, PolicyError, Process, Streams};
use stockade_vm::{Limits, Stop};

use crate::{Access, Error, FolderGrant, Input, Module, Output, Result, trap};

/// A guest with its own memory.
///
/// ```
/// use stockade::{Capture, Isolate, Module, Output};
///
/// let module = Module::load("examples/guests/show.c")?;
/// let output = Capture::new(1 << 20);
/// let isolate =
///     Isolate::builder(&module).read_only_dir("examples").stdout(Output::Capture(output.clone())).build()?;
/// assert_eq!(isolate.run(&["show", "examples/guests/show.c"])?, 0);
/// assert!(output.take().starts_with(b"// Prints"));
/// # Ok::<(), stockade::Error>(())
/// ```
pub struct Isolate {
    module: Module,
    process: Arc<Process>,
    timeout: Option<Duration>,
}

/// The grants and limits of an [`Isolate`]. By default it has the host's standard streams, and no file,
/// no variable and no network.
///
/// ```
/// use std::time::Duration;
/// use stockade::{Access, FolderGrant, Input, Isolate, Module, Output};
///
/// let module = Module::load("examples/guests/show.c")?;
/// let isolate = Isolate::builder(&module)
///     .dir(std::env::temp_dir())
///     .folder(&FolderGrant { host: "examples".into(), guest: Some("/data".into()), access: Access::ReadOnly })
///     .env("GREETING", "hello")
///     .inherit_env("TZ")
///     .net("127.0.0.1:8080")
///     .max_memory(64 << 20)
///     .timeout(Duration::from_secs(10))
///     .stdin(Input::Empty)
///     .stdout(Output::Discard)
///     .stderr(Output::Discard)
///     .trace_system_calls(|line| eprintln!("{line}"))
///     .build()?;
/// assert_eq!(isolate.run(&["show", "/data/guests/show.c"])?, 0);
/// # Ok::<(), stockade::Error>(())
/// ```
#[must_use]
pub struct IsolateBuilder {
    module: Module,
    /// The first grant that failed, which `build` reports.
    policy: Result<Policy>,
    streams: Streams,
    limits: Limits,
    timeout: Option<Duration>,
}

impl Isolate {
    /// Starts to describe an isolate of `module`.
    pub fn builder(module: &Module) -> IsolateBuilder {
        IsolateBuilder {
            module: module.clone(),
            policy: Ok(Policy::default()),
            streams: Streams::inherit(),
            limits: Limits::default(),
            timeout: None,
        }
    }

    /// Runs a program on this thread until all its threads have ended, and returns its exit status.
    /// The first of `arguments` is its name. An isolate runs its program once.
    pub fn run(&self, arguments: &[impl AsRef<OsStr>]) -> Result<u8> {
        let deadline = self.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
        let timer =
            deadline.map(|deadline| self.process.isolate().stop_at(deadline, Stop::TimedOut)).transpose();
        let _timer =
            timer.map_err(|cause| Error::new(Error::Host, format!("cannot set the timeout: {cause}")))?;
        trap::outcome(self.process.run(arguments), &self.module.inner)
    }

    /// One line about a path or an address that the guest was refused, with the grant that it lacked.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/show.c")?;
    /// let isolate = stockade::Isolate::builder(&module).build()?;
    /// assert_eq!(isolate.run(&["show", "Cargo.toml"])?, 1);
    /// assert!(isolate.refusal().unwrap().contains("--dir"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn refusal(&self) -> Option<String> {
        self.process.linux().refusal().map(|refusal| refusal.to_string())
    }

    /// Sends the guest the signals by which a user or a terminal steers this process, such as SIGINT.
    /// For a host that exists only to run this one guest.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/count.c")?;
    /// stockade::Isolate::builder(&module).build()?.forward_signals()?;
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn forward_signals(&self) -> Result<()> {
        stockade_linux::forward_signals(&self.process)
            .map_err(|cause| Error::new(Error::Host, format!("cannot forward signals: {cause}")))
    }
}

impl IsolateBuilder {
    /// Grants a folder, under its own path, to read and write.
    pub fn dir(self, path: impl AsRef<Path>) -> Self {
        self.folder(&FolderGrant { host: path.as_ref().into(), guest: None, access: Access::ReadWrite })
    }

    /// Grants a folder, under its own path, to read.
    pub fn read_only_dir(self, path: impl AsRef<Path>) -> Self {
        self.folder(&FolderGrant { host: path.as_ref().into(), guest: None, access: Access::ReadOnly })
    }

    /// Grants a folder, perhaps under another path.
    pub fn folder(self, grant: &FolderGrant) -> Self {
        self.grant(|policy| policy.grant_folder(grant))
    }

    /// Sets an environment variable.
    pub fn env(self, name: impl AsRef<OsStr>, value: impl AsRef<OsStr>) -> Self {
        self.grant(|policy| policy.set_variable(name, value))
    }

    /// Grants one of the host's environment variables, if it is set. `NAME=VALUE` sets one instead.
    pub fn inherit_env(self, name: impl AsRef<OsStr>) -> Self {
        self.grant(|policy| policy.grant_variable(name.as_ref()))
    }

    /// Grants TCP and UDP to or on `ADDRESS[:PORT]`, by number or by name.
    pub fn net(self, address: &str) -> Self {
        self.grant(|policy| policy.grant_network(address))
    }

    /// Gives `sink` one printable line for each system call: its result, and any grant that it lacked.
    pub fn trace_system_calls(mut self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        if let Ok(policy) = &mut self.policy {
            policy.trace_system_calls(sink);
        }
        self
    }

    /// Promises that this process holds no POSIX file lock of its own, which makes closing a file cheaper.
    pub fn host_takes_no_file_locks(mut self) -> Self {
        if let Ok(policy) = &mut self.policy {
            policy.host_takes_no_file_locks();
        }
        self
    }

    /// Makes `malloc` return null once the guest has this many bytes.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.limits.memory = Some(bytes);
        self
    }

    /// Stops a guest that runs or waits for longer than this.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = Some(timeout);
        self
    }

    /// What the guest reads as its standard input.
    pub fn stdin(mut self, input: Input) -> Self {
        self.streams.input = input;
        self
    }

    /// Where the guest's standard output goes.
    pub fn stdout(mut self, output: Output) -> Self {
        self.streams.output = output;
        self
    }

    /// Where the guest's standard error goes.
    pub fn stderr(mut self, output: Output) -> Self {
        self.streams.error = output;
        self
    }

    /// Makes the isolate, or reports the first grant that could not be given.
    pub fn build(self) -> Result<Isolate> {
        let Self { module, policy, streams, limits, timeout } = self;
        let linux = Linux::new(Arc::new(policy?), streams);
        let process = Process::new(module.inner.clone(), linux, limits)
            .map_err(|cause| Error::new(Error::Host, cause))?;
        Ok(Isolate { module, process, timeout })
    }

    fn grant(mut self, grant: impl FnOnce(&mut Policy) -> Result<(), PolicyError>) -> Self {
        if let Ok(policy) = &mut self.policy
            && let Err(cause) = grant(policy)
        {
            self.policy = Err(Error::new(Error::Grant, cause));
        }
        self
    }
}
