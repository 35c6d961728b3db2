//! Rust's own files, locks and sockets.
//@ options: --dir . --net 127.0.0.1

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::time::Duration;

fn main() -> io::Result<()> {
    fs::create_dir_all(std::env::current_dir()?.join("a/b/c"))?;
    fs::write("a/b/c/file", "contents")?;
    std::os::unix::fs::symlink("b/c", "a/link")?;
    println!("{} {}", fs::copy("a/link/file", "copy")?, fs::canonicalize("a/link/..")?.ends_with("a/b"));
    let file = File::open("copy")?;
    file.lock()?;
    println!(
        "{} {}",
        File::open("copy")?.try_lock().is_err(),
        file.metadata()?.modified()?.elapsed().is_ok()
    );
    io::copy(&mut &file, &mut io::stdout())?;
    fs::remove_dir_all("a")?;
    println!(" {}", fs::read_dir(".")?.count());

    let listener = TcpListener::bind("127.0.0.1:0")?;
    let address = listener.local_addr()?;
    let server = std::thread::spawn(move || listener.accept()?.0.write_all(b"served"));
    let mut text = String::new();
    TcpStream::connect_timeout(&address, Duration::from_secs(60))?.read_to_string(&mut text)?;
    server.join().unwrap()?;

    let (server, client) = (UdpSocket::bind("127.0.0.1:0")?, UdpSocket::bind("0.0.0.0:0")?);
    client.send_to(b"abc", server.local_addr()?)?;
    client.set_read_timeout(Some(Duration::from_millis(1)))?;
    println!("{text} {} {:?}", server.recv(&mut [0; 8])?, client.recv(&mut [0]).unwrap_err().kind());
    Ok(())
}
