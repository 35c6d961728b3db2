//! What an isolate is granted, and what it imports.

use std::ffi::OsStr;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use stockade_image::{Callee, Gate, Signature};
use stockade_linux::{Policy, PolicyError, Streams};
use stockade_vm::Limits;

use crate::context::HostFunction;
use crate::snapshot::Saved;
use crate::{
    Access, Context, Error, FolderGrant, HostClosure, Input, Isolate, Module, Output, Result, services, text,
};

/// The grants and limits of an [`Isolate`]. By default it has no file, no variable and no network. It
/// has the host's standard streams, except that a library's input is empty.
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
#[derive(Clone)]
pub struct IsolateBuilder {
    pub(crate) settings: Settings,
    /// The snapshot to start from.
    pub(crate) origin: Option<Arc<Saved>>,
    /// The first mistake, which `build` reports.
    pub(crate) failure: Option<Error>,
}

#[derive(Clone)]
pub(crate) struct Settings {
    pub module: Module,
    /// One for each of the module's gates.
    pub bindings: Vec<Binding>,
    pub policy: Arc<Policy>,
    pub streams: Streams,
    pub limits: Limits,
    pub timeout: Option<Duration>,
    pub heartbeat: Option<fn() -> Result<()>>,
    pub grants: services::Grants,
}

/// Who answers a gate.
#[derive(Clone)]
pub(crate) enum Binding {
    Import(HostFunction),
    Service(fn(&mut Context) -> Result<()>),
    Linux,
    Missing,
}

impl IsolateBuilder {
    /// Supplies a function that the guest leaves undefined. One that it does not need is ignored.
    ///
    /// ```
    /// let module = stockade::Module::load("examples/guests/ticker.c")?;
    /// assert!(stockade::Isolate::builder(&module).import("tick", |x: i32| x + 1).build().is_ok());
    /// let error = stockade::Isolate::builder(&module).import("tick", |x: f64| x).build().unwrap_err();
    /// assert!(error.to_string().contains("`tick`"));
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn import<Shape, F: HostClosure<Shape>>(self, name: &str, closure: F) -> Self {
        self.checked_import(name, &F::signature(), closure.into_function())
    }

    /// Gives the guest a file that exists only in memory. Its writes stay in its own isolate.
    ///
    /// ```
    /// use stockade::{Access, Capture, Isolate, Module, Output};
    ///
    /// let output = Capture::new(100);
    /// let builder = Isolate::builder(&Module::load("examples/guests/show.c")?).stdout(Output::Capture(output.clone()));
    /// builder.file("/in/note", b"hello".as_slice(), Access::ReadOnly).build()?.run(&["show", "/in/note"])?;
    /// assert_eq!(output.take(), b"hello");
    /// # Ok::<(), stockade::Error>(())
    /// ```
    pub fn file(self, path: impl AsRef<Path>, contents: impl Into<Arc<[u8]>>, access: Access) -> Self {
        self.change_policy(|policy| policy.add_file(path, contents, access))
    }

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
    pub fn trace_system_calls(self, sink: impl Fn(&str) + Send + Sync + 'static) -> Self {
        self.change_policy(|policy| policy.trace_system_calls(sink))
    }

    /// Promises that this process holds no POSIX file lock of its own, which makes closing a file cheaper.
    pub fn host_takes_no_file_locks(self) -> Self {
        self.change_policy(Policy::host_takes_no_file_locks)
    }

    /// Makes `malloc` return null once the guest has this many bytes.
    pub fn max_memory(mut self, bytes: u64) -> Self {
        self.settings.limits.memory = Some(bytes);
        self
    }

    /// Stops a guest that runs or waits for longer than this: a program in all, and a library in any one
    /// call, its constructors and destructors included.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.settings.timeout = Some(timeout);
        self
    }

    /// Runs `action` on the calling thread once a call into a library has lasted a few milliseconds, and then
    /// ten times a second, whether the guest runs or waits. An error stops the isolate. An interpreter can
    /// let go of its lock there, and look for Ctrl-C.
    ///
    /// ```
    /// use stockade::{Error, Isolate, Module};
    ///
    /// let module = Module::load("examples/guests/toolbox.c")?;
    /// let mut isolate = Isolate::builder(&module).heartbeat(|| Err(Error::Host("enough".into()))).build()?;
    /// let error = isolate.export::<(), ()>("spin")?.call(&mut isolate, ()).unwrap_err();
    /// assert_eq!(error.to_string(), "enough");
    /// # Ok::<(), Error>(())
    /// ```
    pub fn heartbeat(mut self, action: fn() -> Result<()>) -> Self {
        self.settings.heartbeat = Some(action);
        self
    }

    /// What the guest reads as its standard input.
    pub fn stdin(mut self, input: Input) -> Self {
        self.settings.streams.input = input;
        self
    }

    /// Where the guest's standard output goes.
    pub fn stdout(mut self, output: Output) -> Self {
        self.settings.streams.output = output;
        self
    }

    /// Where the guest's standard error goes.
    pub fn stderr(mut self, output: Output) -> Self {
        self.settings.streams.error = output;
        self
    }

    /// Makes the isolate, and runs a library's constructors. It reports the first grant that could not be
    /// given, and any import that is missing or has other types than the guest's.
    pub fn build(self) -> Result<Isolate> {
        let Self { settings, origin, failure } = self;
        failure.map_or_else(|| settings.check_imports(), Err)?;
        Isolate::start(Arc::new(settings), origin)
    }

    pub(crate) fn new(module: &Module) -> Self {
        let input = if module.is_library() { Input::Empty } else { Input::Inherit };
        let settings = Settings {
            module: module.clone(),
            bindings: module.default_bindings().into(),
            policy: Arc::default(),
            streams: Streams { input, ..Streams::inherit() },
            limits: Limits::default(),
            timeout: None,
            heartbeat: None,
            grants: services::Grants::default(),
        };
        Self { settings, origin: None, failure: None }
    }

    pub(crate) fn checked_import(self, name: &str, signature: &Signature, function: HostFunction) -> Self {
        let module = &self.settings.module;
        match module.import_gate(name).map(|gate| module.check_signature(Callee::Gate(gate), signature)) {
            Some(Err(error)) => self.fail(error),
            _ => self.import_raw(name, function),
        }
    }

    pub(crate) fn import_raw(mut self, name: &str, function: HostFunction) -> Self {
        if let Some(gate) = self.settings.module.import_gate(name) {
            self.settings.bindings[gate.0 as usize] = Binding::Import(function);
        }
        self
    }

    pub(crate) fn fail(mut self, error: Error) -> Self {
        self.failure.get_or_insert(error);
        self
    }

    fn change_policy(self, change: impl FnOnce(&mut Policy)) -> Self {
        self.grant(|policy| {
            change(policy);
            Ok(())
        })
    }

    fn grant(mut self, grant: impl FnOnce(&mut Policy) -> Result<(), PolicyError>) -> Self {
        if self.origin.is_some() {
            let way_out = "give it to the isolate of which the snapshot is taken";
            return self.fail(Error::Grant(format!("a snapshot's grants cannot change; {way_out}")));
        }
        match grant(Arc::make_mut(&mut self.settings.policy)) {
            Ok(()) => self,
            Err(cause) => self.fail(Error::new(Error::Grant, cause)),
        }
    }
}

impl Settings {
    fn check_imports(&self) -> Result<()> {
        const SHOWN: usize = 10;
        let gates = self.module.inner.code().gates.iter().zip(&self.bindings);
        let missing: Vec<_> = gates.filter(|(_, binding)| matches!(binding, Binding::Missing)).collect();
        if missing.is_empty() {
            return Ok(());
        }
        let quote = |(Gate::Import(name) | Gate::Service(name), _): &(&Gate, _)| {
            format!("`{}`", text::printable_line(name))
        };
        let mut names = missing.iter().take(SHOWN).map(quote).collect::<Vec<_>>().join(", ");
        if missing.len() > SHOWN {
            names += &format!(" and {} more", missing.len() - SHOWN);
        }
        Err(Error::Signature(format!(
            "the guest imports {names}, which the host does not supply; import each, or link what defines it"
        )))
    }
}
