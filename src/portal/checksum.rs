//! The checksums that portals publish.

use md5::Md5;
use sha1::Sha1;
use sha2::digest::DynDigest;
use sha2::{Digest, Sha256, Sha512};

/// Written `md5:0123…`, in lower case.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Checksum {
    algorithm: String,
    pub(super) hex: String,
}

impl Checksum {
    /// None for an algorithm that we do not have, or a value that cannot be one of its sums.
    pub(super) fn new(algorithm: &str, hex: &str) -> Option<Self> {
        let checksum = Self { algorithm: algorithm.to_lowercase().replace('-', ""), hex: hex.to_lowercase() };
        (checksum.hasher()?.output_size() * 2 == hex.len()).then_some(checksum)
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        text.split_once(':').and_then(|(algorithm, hex)| Self::new(algorithm, hex))
    }

    pub(super) fn md5_of(bytes: &[u8]) -> Self {
        Self { algorithm: "md5".into(), hex: hex::encode(Md5::digest(bytes)) }
    }

    pub(super) fn hasher(&self) -> Option<Box<dyn DynDigest + Send>> {
        Some(match self.algorithm.as_str() {
            "md5" => Box::new(Md5::new()),
            "sha1" => Box::new(Sha1::new()),
            "sha256" => Box::new(Sha256::new()),
            "sha512" => Box::new(Sha512::new()),
            _ => return None,
        })
    }

    pub(super) fn is_of(&self, bytes: &[u8]) -> bool {
        self.hasher().is_some_and(|mut hasher| {
            hasher.update(bytes);
            finished(hasher) == self.hex
        })
    }
}

pub(super) fn finished(mut hasher: Box<dyn DynDigest + Send>) -> String {
    let mut sum = vec![0; hasher.output_size()];
    hasher.finalize_into_reset(&mut sum).expect("the buffer has the sum's size");
    hex::encode(sum)
}

impl std::fmt::Display for Checksum {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}:{}", self.algorithm, self.hex)
    }
}
