//! The Unix socket through which a debugger attaches to an isolate of a running host.

use std::io::{self, BufReader};
use std::net::Shutdown;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::{Arc, mpsc};

use rustix::fs::Mode;
use rustix::net::{self, AddressFamily, SocketAddrUnix, SocketFlags, SocketType};

use crate::wire::{self, Work};
use crate::{Debuggee, console, dap};

/// An open socket. Dropping it detaches the debugger, and removes the file.
#[derive(Debug)]
pub struct Listener {
    socket: Arc<UnixListener>,
    path: PathBuf,
    inode: u64,
    /// A forked child shares the socket, and must leave it alone.
    process: u32,
    debuggee: Arc<Debuggee>,
}

impl Listener {
    /// Only this user can open the socket. One that a dead process left at `path` is replaced.
    pub fn new(debuggee: &Arc<Debuggee>, path: &Path) -> io::Result<Self> {
        let is_socket = path.symlink_metadata().is_ok_and(|file| file.file_type().is_socket());
        if is_socket
            && UnixStream::connect(path).is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused)
        {
            std::fs::remove_file(path)?;
        }
        let socket = net::socket_with(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)?;
        // The file gets this mode as it is made, so it is never open to others.
        rustix::fs::fchmod(&socket, Mode::RUSR | Mode::WUSR)?;
        net::bind(&socket, &SocketAddrUnix::new(path)?)?;
        let listener = Self {
            socket: Arc::new(socket.into()),
            path: std::path::absolute(path)?,
            inode: path.symlink_metadata()?.ino(),
            process: std::process::id(),
            debuggee: Arc::clone(debuggee),
        };
        net::listen(&*listener.socket, 4)?;
        let (socket, debuggee) = (Arc::clone(&listener.socket), Arc::clone(debuggee));
        spawn(move || {
            for stream in socket.incoming().map_while(Result::ok).filter(is_own_user) {
                let debuggee = Arc::clone(&debuggee);
                let _ = spawn(move || drop(serve(&stream, debuggee).and(stream.shutdown(Shutdown::Both))));
            }
        })?;
        Ok(listener)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        if self.process == std::process::id() {
            // This ends the thread that waits for connections.
            let _ = net::shutdown(&*self.socket, net::Shutdown::Both);
            if self.path.symlink_metadata().is_ok_and(|file| file.ino() == self.inode) {
                let _ = std::fs::remove_file(&self.path);
            }
            self.debuggee.close();
        }
    }
}

pub fn connect(path: &Path) -> crate::Result<UnixStream> {
    UnixStream::connect(path).map_err(|cause| {
        format!("cannot attach to {}: {cause}; the host must listen there, as the same user", path.display())
    })
}

fn is_own_user(stream: &UnixStream) -> bool {
    net::sockopt::socket_peercred(stream).is_ok_and(|peer| peer.uid == rustix::process::geteuid())
}

/// The first message tells which front end the client wants.
fn serve(stream: &UnixStream, debuggee: Arc<Debuggee>) -> io::Result<()> {
    let (mut input, output, (queue, work)) =
        (BufReader::new(stream.try_clone()?), stream.try_clone()?, mpsc::channel());
    let Some(first) = wire::read(&mut input)? else { return Ok(()) };
    let is_protocol = first.get("seq").is_some();
    let _ = queue.send(Work::Message(first));
    wire::feed(input, queue.clone())?;
    if is_protocol {
        // The client has been told what was wrong.
        let _ = dap::serve_attached(debuggee, output, queue, &work);
    } else {
        console::serve(debuggee, None, output, queue, &work);
    }
    Ok(())
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name("stockade-debug".into()).spawn(work).map(drop)
}
