//! The addresses that a guest may use, and the names that it knows them by.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};

use crate::PolicyError;

const DNS_PORT: u16 = 53;

#[derive(Clone, Default)]
pub struct NetworkGrants(Vec<Grant>);

#[derive(Clone)]
struct Grant {
    address: IpAddr,
    /// `None` grants every port.
    port: Option<u16>,
    name: Option<String>,
}

impl NetworkGrants {
    pub fn grant(&mut self, text: &str) -> Result<(), PolicyError> {
        let (host, port) = split(text).ok_or_else(|| PolicyError::MalformedAddress(text.into()))?;
        let found =
            (host, 0).to_socket_addrs().map_err(|error| PolicyError::UnknownName(text.into(), error))?;
        let name = host.parse::<IpAddr>().is_err().then(|| host.to_owned());
        self.0.extend(found.map(|found| Grant {
            address: found.ip().to_canonical(),
            port,
            name: name.clone(),
        }));
        Ok(())
    }

    pub fn allows(&self, wanted: SocketAddr) -> bool {
        let address = wanted.ip().to_canonical();
        self.0
            .iter()
            .any(|grant| grant.address == address && grant.port.is_none_or(|port| port == wanted.port()))
    }

    /// Whether any port of `address` is granted.
    pub fn mentions(&self, address: IpAddr) -> bool {
        self.0.iter().any(|grant| grant.address == address.to_canonical())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The files from which the guest's `getaddrinfo` learns the granted names.
    pub fn resolver_files(&self) -> Vec<(&'static str, String)> {
        if self.is_empty() {
            return Vec::new();
        }
        let named = self.0.iter().filter_map(|grant| Some((grant.address, grant.name.as_deref()?)));
        let mut hosts: Vec<_> = named.collect();
        hosts.extend(
            self.0
                .iter()
                .filter(|grant| grant.address.is_loopback())
                .map(|grant| (grant.address, "localhost")),
        );
        let mut lines: Vec<String> = Vec::new();
        for (address, name) in hosts {
            // The resolver compares names as they are spelled.
            let line = format!("{address} {name} {}\n", name.to_ascii_lowercase());
            if !lines.contains(&line) {
                lines.push(line);
            }
        }
        let mut files = vec![("/etc/hosts", lines.concat())];
        if self.0.iter().all(|grant| grant.port != Some(DNS_PORT)) {
            // Any other name then fails at once, and not after five seconds of refused queries.
            files.push(("/etc/resolv.conf", "options timeout:0\n".into()));
        }
        files
    }
}

fn split(text: &str) -> Option<(&str, Option<u16>)> {
    let (host, port) = match text.rsplit_once(':') {
        Some((host, port)) if !host.contains(':') || host.ends_with(']') => {
            (host, Some(port.parse().ok().filter(|&port| port != 0)?))
        }
        _ => (text, None),
    };
    let host = host.strip_prefix('[').and_then(|host| host.strip_suffix(']')).unwrap_or(host);
    let is_name = !host.is_empty()
        && host.chars().all(|letter| letter.is_ascii_alphanumeric() || "-._".contains(letter));
    (is_name || host.parse::<IpAddr>().is_ok()).then_some((host, port))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn granted(texts: &[&str]) -> NetworkGrants {
        let mut grants = NetworkGrants::default();
        texts.iter().for_each(|text| grants.grant(text).unwrap());
        grants
    }

    #[test]
    fn grants_one_address_and_one_or_all_ports() {
        let grants = granted(&["127.0.0.1:80", "127.0.0.2", "[::1]:443"]);
        let allows = |text: &str| grants.allows(text.parse().unwrap());
        assert!(
            allows("127.0.0.1:80")
                && allows("[::ffff:127.0.0.1]:80")
                && allows("127.0.0.2:9")
                && allows("[::1]:443")
        );
        assert!(
            !allows("127.0.0.1:81")
                && !allows("127.0.0.3:80")
                && !allows("0.0.0.0:80")
                && !allows("[::1]:80")
        );
    }

    #[test]
    fn reads_each_form_of_address() {
        assert_eq!(split("::1"), Some(("::1", None)));
        assert_eq!(split("[::1]"), Some(("::1", None)));
        assert_eq!(split("a.example:8"), Some(("a.example", Some(8))));
        for malformed in
            ["", ":80", "a:", "a:0", "a:65536", "a:http", "http://a", "a b", "10.0.0.0/8", "[::1", "a\nb"]
        {
            assert_eq!(split(malformed), None, "{malformed}");
        }
    }

    #[test]
    fn tells_the_guest_only_granted_names() {
        assert_eq!(granted(&[]).resolver_files(), []);
        let files = granted(&["127.0.0.1:80", "127.0.0.1:81"]).resolver_files();
        assert_eq!(files[0], ("/etc/hosts", "127.0.0.1 localhost localhost\n".into()));
        assert_eq!(files[1], ("/etc/resolv.conf", "options timeout:0\n".into()));
    }
}
