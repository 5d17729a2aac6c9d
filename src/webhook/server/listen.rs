//! Opens the listening sockets, and makes room for the connections that they will accept.

use std::{
    io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use rustix::{
    net::sockopt::set_ipv6_v6only,
    process::{Resource, Rlimit, getrlimit, setrlimit},
};
use tokio::net::{TcpListener, TcpSocket};

/// It holds a failover's worth of callers.
const BACKLOG: u32 = 4096;

/// `[::]` stands for every address of both families, or of IPv4 alone on a host that has no IPv6.
pub fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    or_on_ipv4(address, |address| {
        socket_for(address).and_then(|socket| bind(socket, address))
    })
    .map_err(|error| io::Error::other(format!("cannot listen on {address}: {error}")))
}

fn or_on_ipv4<T>(address: SocketAddr, open: impl Fn(SocketAddr) -> io::Result<T>) -> io::Result<T> {
    match open(address) {
        // Kernels and sandboxes differ in the error by which they refuse IPv6.
        Err(error)
            if address.ip() == Ipv6Addr::UNSPECIFIED
                && error.kind() != io::ErrorKind::AddrInUse =>
        {
            tracing::info!(%error, port = address.port(), "IPv6 is not available; listening on IPv4 only");
            open((Ipv4Addr::UNSPECIFIED, address.port()).into())
        }
        opened => opened,
    }
}

fn socket_for(address: SocketAddr) -> io::Result<TcpSocket> {
    if address.is_ipv4() {
        return TcpSocket::new_v4();
    }
    let socket = TcpSocket::new_v6()?;
    // The default comes from the sysctl `net.ipv6.bindv6only`.
    set_ipv6_v6only(&socket, false)?;
    Ok(socket)
}

fn bind(socket: TcpSocket, address: SocketAddr) -> io::Result<TcpListener> {
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(BACKLOG)
}

/// Some container runtimes set a soft limit of 1,024 descriptors, which is fewer than the
/// connections we accept.
pub fn raise_descriptor_limit() {
    let limit = getrlimit(Resource::Nofile);
    if let Err(error) = setrlimit(
        Resource::Nofile,
        Rlimit {
            current: limit.maximum,
            ..limit
        },
    ) {
        tracing::warn!(%error, limit = limit.current, "cannot raise the limit on open files");
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use rustix::io::Errno;

    use super::*;
    use crate::webhook::server::Args;

    /// The address that is opened on a simulated host, which answers every use of IPv6 with
    /// `error`.
    fn opened(address: &str, error: Errno) -> Option<String> {
        let open = |address: SocketAddr| {
            if address.is_ipv4() {
                Ok(address)
            } else {
                Err(error.into())
            }
        };
        or_on_ipv4(address.parse().unwrap(), open)
            .ok()
            .map(|address| address.to_string())
    }

    #[test]
    fn only_the_wildcard_falls_back_to_ipv4() {
        for error in [
            Errno::AFNOSUPPORT,
            Errno::ADDRNOTAVAIL,
            Errno::PROTONOSUPPORT,
        ] {
            assert_eq!(opened("[::]:8443", error).as_deref(), Some("0.0.0.0:8443"));
            assert_eq!(opened("[::1]:8443", error), None);
        }
        assert_eq!(opened("[::]:8443", Errno::ADDRINUSE), None);
    }

    #[test]
    fn the_defaults_are_the_wildcard() {
        #[derive(Parser)]
        struct Command {
            #[command(flatten)]
            args: Args,
        }
        let Args {
            listen,
            health_listen,
            ..
        } = Command::parse_from(["serve"]).args;
        assert_eq!(
            [listen, health_listen].map(|address| address.to_string()),
            ["[::]:8443", "[::]:8080"]
        );
    }
}
