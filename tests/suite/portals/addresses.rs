//! The address rule and the reading of addresses, as pure functions. Nothing here opens a connection.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use proptest::prelude::*;
use scanlab::portal::{Key, Located, Policy, Portal, is_public, matches, site_of};
use url::Url;

use crate::common::seeded;

fn url(text: &str) -> Url {
    text.parse().unwrap()
}

/// The edges of the ranges in IANA's special-purpose registries.
#[test]
fn only_public_addresses_are_public() {
    let reserved = "0.0.0.0 10.0.0.0 10.255.255.255 100.64.0.0 100.127.255.255 127.0.0.1 127.255.255.254 169.254.0.1
        172.16.0.0 172.31.255.255 192.0.0.8 192.0.2.1 192.168.0.0 198.18.0.0 198.19.255.255 198.51.100.7 203.0.113.9
        224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 ::10.0.0.1 ::ffff:127.0.0.1 64:ff9b::10.0.0.1 64:ff9b:1::1 100::1
        2001::1 2001:db8::1 2002:a00:1:: 3fff::1 fc00::1 fdff::1 fe80::1 fec0::1 ff02::1";
    let public = "9.255.255.255 11.0.0.0 100.63.255.255 100.128.0.0 172.15.255.255 172.32.0.0 192.169.0.0 198.20.0.0
        223.255.255.255 ::ffff:11.0.0.0 64:ff9b::11.0.0.0 2001:200::1 2a00::1";
    for (addresses, right) in [(reserved, false), (public, true)] {
        for address in addresses.split_whitespace() {
            assert_eq!(is_public(address.parse().unwrap()), right, "{address}");
        }
    }
}

#[test]
fn the_policy_sees_through_other_spellings_and_admits_only_what_is_named() {
    let allowed = ["Data.Example.edu:8443", "10.1.2.3", "[fd00::1]:5000"].map(|host| host.parse().unwrap()).into();
    let policy = Policy { allowed };
    let fine =
        "https://example.org/a http://data.example.edu:8443/ http://10.1.2.3/ https://10.1.2.3/ http://[fd00::1]:5000/";
    fine.split(' ').for_each(|address| policy.check(&url(address)).unwrap());
    for (address, words) in [
        ("https://2130706433/", "not a public"),
        ("https://0x7f.1/", "not a public"),
        ("https://0177.0.0.1/", "not a public"),
        ("https://[::ffff:7f00:1]/", "not a public"),
        ("https://10.1.2.3:8080/", "--allow-hosts"),
        ("http://data.example.edu/", "Plain HTTP"),
        ("https://name:word@example.org/", "password"),
        ("ftp://example.org/", "https://"),
        ("file:///data.csv", "https://"),
    ] {
        assert!(policy.check(&url(address)).unwrap_err().detail.contains(words), "{address}");
    }
    for host in ["https://example.org", "*.example.org", "example.org:port", "example.org/path"] {
        assert!(host.parse::<scanlab::portal::AllowedHost>().is_err(), "{host}");
    }
}

#[test]
fn a_key_is_for_its_own_origin() {
    let key = |portal, site: &str| Key { portal, site: site_of(portal, site).unwrap(), secret: String::new() };
    let dataverse = key(Portal::Dataverse, "data.example.edu/dataverse/lab");
    assert_eq!(dataverse.site.as_str(), "https://data.example.edu/");
    assert!(dataverse.is_for(&url("https://data.example.edu:443/api")));
    for other in [
        "http://data.example.edu/",
        "https://data.example.edu:8443/",
        "https://s3.data.example.edu/",
        "https://osf.io/",
    ] {
        assert!(!dataverse.is_for(&url(other)), "{other}");
    }
    let osf = key(Portal::Osf, "https://osf.io/settings/tokens");
    assert!(osf.is_for(&url("https://files.de-1.osf.io/v1")) && osf.is_for(&url("https://api.osf.io/v2")));
    assert!(!osf.is_for(&url("https://files.osf.io.example.org/")) && !osf.is_for(&url("http://files.osf.io/")));
}

#[test]
fn addresses_are_read_as_people_paste_them() {
    let read = |text: &str| match Located::parse(text).unwrap() {
        Located::At(at) => {
            let [version, file] = [at.version, at.file].map(|part| part.unwrap_or("-".into()));
            format!("{:?} {} {} {version} {file}", at.portal, at.site, at.id)
        }
        other => format!("{other:?}"),
    };
    let zenodo = [
        "10.5281/zenodo.42",
        " DOI: 10.5281/Zenodo.42.\n",
        "<https://doi.org/10.5281%2Fzenodo.42>",
        "doi.org/10.5281/zenodo.42",
        "zenodo.org/record/42#.Yx",
        "“https://zenodo.org/records/42/”",
    ];
    zenodo.into_iter().for_each(|text| assert_eq!(read(text), "Zenodo https://zenodo.org/ 42 42 -", "{text}"));
    for (text, right) in [
        ("https://zenodo.org/records/42/files/a%20b+c.csv?download=1", "Zenodo https://zenodo.org/ 42 42 a b+c.csv"),
        ("https://rdm.example.edu/records/cbc2k-q9x58/latest", "Zenodo https://rdm.example.edu/ cbc2k-q9x58 - -"),
        (
            "https://dv.example.edu/dataset.xhtml?persistentId=doi%3A10.5072%2FA&version=1.2",
            "Dataverse https://dv.example.edu/ doi:10.5072/A 1.2 -",
        ),
        (
            "https://dv.example.edu/citation?persistentId=hdl:1902.1/7",
            "Dataverse https://dv.example.edu/ hdl:1902.1/7 - -",
        ),
        (
            "https://example.edu/open/dataset/gaze/resource/r1/download/a.csv",
            "Ckan https://example.edu/open/ gaze - r1",
        ),
        ("10.17605/OSF.IO/AB3DE", "Osf https://api.osf.io/ guids/ab3de - -"),
        ("https://osf.io/ab3de/files/osfstorage", "Osf https://api.osf.io/ guids/ab3de - -"),
        ("10.6084/m9.figshare.123.v2", "Figshare https://api.figshare.com/ 123 2 -"),
        (
            "https://figshare.com/articles/dataset/Gaze/1234567/3?file=9",
            "Figshare https://api.figshare.com/ 1234567 3 9",
        ),
        ("https://kilt.example.edu/articles/dataset/1984/1234567", "Figshare https://api.figshare.com/ 1234567 - -"),
        ("doi:10.7910/DVN/ABC", "Doi(\"10.7910/DVN/ABC\")"),
        ("https://example.org/dataset/a.csv", "Web https://example.org/dataset/a.csv  - -"),
        ("https://example.org/records/gaze", "Web https://example.org/records/gaze  - -"),
    ] {
        assert_eq!(read(text), right);
    }
    for text in ["", "my study", "zenodo"] {
        assert!(Located::parse(text).unwrap_err().detail.contains("not a DOI"), "{text}");
    }
}

/// Every way of matching, tried in turn.
fn matches_slowly(pattern: &[u8], name: &[u8]) -> bool {
    match pattern.split_first() {
        None => name.is_empty(),
        Some((b'*', rest)) => (0..=name.len()).any(|skipped| matches_slowly(rest, &name[skipped..])),
        Some((first, rest)) => name.first() == Some(first) && matches_slowly(rest, &name[1..]),
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn an_address_is_judged_alike_in_every_wrapping(bits: u32) {
        let v4 = Ipv4Addr::from_bits(bits);
        let translated = Ipv6Addr::from_bits(0x64_ff9b << 96 | u128::from(bits));
        for wrapped in [v4.to_ipv6_mapped(), translated] {
            prop_assert_eq!(is_public(wrapped.into()), is_public(IpAddr::V4(v4)));
        }
        prop_assert!(!is_public(v4.into()) || !(v4.is_private() || v4.is_loopback() || v4.is_link_local() || v4.is_multicast()));
    }

    #[test]
    fn patterns_match_as_an_exhaustive_search_does(pattern in "[ab*]{0,6}", name in "[ab]{0,6}") {
        prop_assert_eq!(matches(&pattern, &name), matches_slowly(pattern.as_bytes(), name.as_bytes()));
    }

    #[test]
    fn no_text_panics_the_reader(text in "(doi:|hdl:|https://x.org/|10\\.)?\\PC{0,20}") {
        prop_assert!(Located::parse(&text).err().is_none_or(|error| error.parameter.as_deref() == Some("url")));
    }
}
