//! Which addresses the server may reach. Nothing here touches the network.

use std::net::{IpAddr, Ipv4Addr};
use std::str::FromStr;
use std::sync::LazyLock;

use ipnet::IpNet;
use url::{Host, Url};

use crate::error::{Code, Error, Result};

/// From IANA's special-purpose registries, with multicast and Azure's host address.
const NOT_PUBLIC: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3
    2001::/23 2001:db8::/32 2002::/16 3fff::/20";

/// Whether anyone on the internet could reach this address.
pub fn is_public(address: IpAddr) -> bool {
    static RESERVED: LazyLock<Vec<IpNet>> =
        LazyLock::new(|| NOT_PUBLIC.split_whitespace().map(|range| range.parse().expect("it is a range")).collect());
    match address.to_canonical() {
        // NAT64 stands for the IPv4 address in its last bits.
        IpAddr::V6(v6) if v6.segments()[..6] == [0x64, 0xff9b, 0, 0, 0, 0] => {
            is_public(Ipv4Addr::from_bits(v6.to_bits() as u32).into())
        }
        // All global unicast is in 2000::/3.
        IpAddr::V6(v6) if v6.segments()[0] >> 13 != 1 => false,
        address => !RESERVED.iter().any(|range| range.contains(&address)),
    }
}

/// One entry of `--allow-hosts`. With no port, it stands for 80 and 443.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AllowedHost {
    host: Host,
    port: Option<u16>,
}

impl FromStr for AllowedHost {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        const CURE: &str = "write HOST:PORT, such as data.example.edu:443, with no scheme, path or wildcard";
        let text = text.trim();
        let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().map_err(|_| CURE)?)),
            None => (text, None),
        };
        Ok(Self { host: Host::parse(host).ok().filter(|_| !host.contains('*')).ok_or(CURE)?, port })
    }
}

#[derive(Debug, Clone, Default)]
pub struct Policy {
    pub allowed: Vec<AllowedHost>,
}

impl Policy {
    /// Whether the administrator named this host and port.
    pub fn admits(&self, url: &Url) -> bool {
        let (host, port) = (url.host().map(|host| host.to_owned()), url.port_or_known_default());
        self.allowed.iter().any(|allowed| {
            Some(&allowed.host) == host.as_ref()
                && allowed.port.map_or(matches!(port, Some(80 | 443)), |own| Some(own) == port)
        })
    }

    /// Judges all that can be judged before the host's name is resolved.
    pub fn check(&self, url: &Url) -> Result<()> {
        if !matches!(url.scheme(), "http" | "https") {
            return Err(refusal(format!("`{}:` addresses are not used. Give one that starts https://.", url.scheme())));
        }
        if !url.username().is_empty() || url.password().is_some() {
            return Err(refusal("The address holds a user name or password. Store a portal key instead.".into()));
        }
        if self.admits(url) {
            return Ok(());
        }
        let host = url.host_str().unwrap_or_default();
        match url.host() {
            Some(Host::Ipv4(address)) => check_addresses(host, [address.into()])?,
            Some(Host::Ipv6(address)) => check_addresses(host, [address.into()])?,
            _ => {}
        }
        if url.scheme() == "http" {
            let cure = "Use https://, or ask the administrator to add the host to --allow-hosts.";
            return Err(refusal(format!("Plain HTTP to {host} could be read or changed on the way. {cure}")));
        }
        Ok(())
    }
}

/// One address that is not public is enough, since the connection could go to any of them.
pub(super) fn check_addresses(host: &str, addresses: impl IntoIterator<Item = IpAddr>) -> Result<()> {
    if addresses.into_iter().all(is_public) {
        return Ok(());
    }
    let cure = "If it is your campus's, ask the administrator to add its HOST:PORT to --allow-hosts.";
    Err(refusal(format!("{host} is not a public address, so this server does not connect to it. {cure}")))
}

fn refusal(detail: String) -> Error {
    Error::new(Code::InvalidParameter, detail)
}
