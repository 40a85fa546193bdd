//! Tells which account of this machine is at the other end of a connection on loopback.

use std::fs;
use std::net::{IpAddr, SocketAddr};

/// The kernel lists its sockets in pieces, and can miss one while others come and go.
const READINGS: usize = 3;

/// The two ends of the connection that a request came over.
#[derive(Clone, Copy)]
pub struct Ends {
    pub client: SocketAddr,
    pub server: SocketAddr,
}

impl Ends {
    /// Whether the client is this process's own user, or root, who could read its credentials anyway.
    pub async fn is_own_user(self) -> bool {
        let user = tokio::task::spawn_blocking(move || (0..READINGS).find_map(|_| self.client_user())).await;
        user.ok().flatten().is_some_and(|user| user == 0 || user == nix::unistd::geteuid().as_raw())
    }

    fn client_user(self) -> Option<u32> {
        ["/proc/net/tcp", "/proc/net/tcp6"].into_iter().find_map(|table| self.user_in(&fs::read_to_string(table).ok()?))
    }

    fn user_in(self, table: &str) -> Option<u32> {
        let canonical = |end: SocketAddr| Some((end.ip().to_canonical(), end.port()));
        table.lines().find_map(|line| {
            let [_, local, remote, _, _, _, _, user, _, inode, ..] = Vec::from_iter(line.split_whitespace())[..] else {
                return None;
            };
            // A socket that has been closed has no inode, and is listed as root's.
            let is_client =
                inode != "0" && end(local) == canonical(self.client) && end(remote) == canonical(self.server);
            user.parse().ok().filter(|_| is_client)
        })
    }
}

/// Reads `ADDRESS:PORT` in hexadecimal, where the address is in 32-bit words of the machine's byte order.
fn end(text: &str) -> Option<(IpAddr, u16)> {
    let (address, port) = text.split_once(':')?;
    let word = |start| Some(u32::from_str_radix(address.get(start..start + 8)?, 16).ok()?.to_ne_bytes());
    let bytes = (0..address.len()).step_by(8).map(word).collect::<Option<Vec<_>>>()?.concat();
    let v4 = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let address = v4.or(<[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some((address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};

    use super::*;

    #[test]
    fn a_connection_has_its_user_only_while_the_client_holds_it() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (accepted, from) = listener.accept().unwrap();
        let ends = Ends { client: from, server: accepted.local_addr().unwrap() };
        assert_eq!((0..READINGS).find_map(|_| ends.client_user()), Some(nix::unistd::geteuid().as_raw()));
        drop(client);
        assert_eq!(ends.client_user(), None);
    }

    #[cfg(target_endian = "little")]
    #[test]
    fn the_client_s_socket_is_told_from_the_server_s_in_either_family() {
        let user = |client: &str, server: &str, address: &str| {
            let line = |from, to, user| format!("0: {address}:{from} {address}:{to} 01 0:0 00:0 0 {user} 0 77 1\n");
            let table =
                "sl local_address rem_address\n".to_owned() + &line("0050", "1F90", 0) + &line("1F90", "0050", 1001);
            Ends { client: client.parse().unwrap(), server: server.parse().unwrap() }.user_in(&table)
        };
        assert_eq!(user("127.0.0.1:8080", "127.0.0.1:80", "0100007F"), Some(1001));
        assert_eq!(user("127.0.0.1:8080", "127.0.0.1:80", "0000000000000000FFFF00000100007F"), Some(1001));
        assert_eq!(user("[::1]:8080", "[::1]:80", "00000000000000000000000001000000"), Some(1001));
        assert_eq!(user("127.0.0.2:8080", "127.0.0.1:80", "0100007F"), None);
    }
}
