//! `--net`, against servers of our own on loopback.

use std::io::{ErrorKind, Read, Write};
use std::net::{TcpListener, TcpStream, UdpSocket};

use crate::probe::Scratch;

fn server() -> (TcpListener, u16) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let port = listener.local_addr().unwrap().port();
    (listener, port)
}

fn datagram_server() -> (UdpSocket, u16) {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    let port = socket.local_addr().unwrap().port();
    (socket, port)
}

#[test]
fn there_is_no_network_by_default() {
    let ((listener, port), (_socket, udp_port)) = (server(), datagram_server());
    Scratch::with(&[]).probe("").expect(&format!(
        "connect 127.0.0.1 {port} => EACCES
         connect-udp 127.0.0.1 {udp_port} => EACCES
         bind 127.0.0.1 0 => EACCES
         bind-udp 0.0.0.0 0 => EACCES"
    ));
    listener.set_nonblocking(true).unwrap();
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn a_port_is_granted_by_number_or_by_name() {
    let ((listener, port), (_other, other_port)) = (server(), server());
    for host in ["127.0.0.1", "localhost"] {
        let mut probe = Scratch::with(&[]).probe(&format!("--net {host}:{port}"));
        probe.expect(&format!("connect {host} {port} => 3 \n put 3 ping => ok"));
        let (mut connection, mut heard) = (listener.accept().unwrap().0, [0; 4]);
        connection.read_exact(&mut heard).unwrap();
        connection.write_all(&heard).unwrap();
        probe.expect(&format!(
            "get 3 => ping
             connect 127.0.0.1 {other_port} => EACCES
             connect ::ffff:127.0.0.1 {other_port} => {}
             connect 0.0.0.0 {port} => EACCES",
            // Without IPv6 the guest has no socket to connect.
            if UdpSocket::bind("[::ffff:127.0.0.1]:0").is_ok() { "EACCES" } else { "EBADF" }
        ));
    }
}

#[test]
fn a_guest_serves_only_on_its_address() {
    let mut probe = Scratch::with(&[]).probe("--net 127.0.0.1");
    probe.expect(
        "bind 0.0.0.0 0 => EACCES \n bind 127.0.0.2 0 => EACCES \n bind 127.0.0.1 0 => 3 \n listen 3 => ok",
    );
    TcpStream::connect(format!("127.0.0.1:{}", probe.ask("port 3"))).unwrap().write_all(b"visit").unwrap();
    probe.expect("accept 3 => 4 \n get 4 => visit");

    let (_listener, port) = server();
    Scratch::with(&[]).probe(&format!("--net 127.0.0.1:{port}")).expect("bind 127.0.0.1 0 => EACCES");
}

#[test]
fn a_datagram_client_hears_only_its_granted_peer() {
    let ((peer, port), (stranger, strangers_port)) = (datagram_server(), datagram_server());
    let mut probe = Scratch::with(&[]).probe(&format!("--net 127.0.0.1:{port}"));
    probe.expect(&format!(
        "bind-udp 0.0.0.0 0 => 3
         sendto 3 127.0.0.1 {strangers_port} => EACCES
         sendto 3 127.0.0.1 {port} => ok"
    ));
    let (_, guest) = peer.recv_from(&mut [0; 5]).unwrap();
    stranger.send_to(b"stranger", guest).unwrap();
    peer.send_to(b"peer", guest).unwrap();
    probe.expect("get 3 => peer");

    // The resolver's test of an address family connects nothing.
    let [_, b, c, d] = std::process::id().to_be_bytes();
    let _last_port = UdpSocket::bind(format!("127.{b}.{c}.{d}:65535")).unwrap();
    probe.expect(&format!("connect-udp 127.{b}.{c}.{d} 65535 => 4 \n put 4 x => EDESTADDRREQ"));
}
