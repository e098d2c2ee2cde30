//! Encrypts portal keys and webhook secrets under a key that is not in the database.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use chacha20poly1305::aead::{Aead, KeyInit, Payload};
use chacha20poly1305::{XChaCha20Poly1305, XNonce};
use sha2::{Digest, Sha256};

use crate::error::{Code, Error, Result};

const NONCE: usize = 24;
const SHORTEST_KEY: usize = 16;

#[derive(Clone)]
pub enum Vault {
    Given(String),
    /// Made when the first secret is stored.
    File(PathBuf),
}

impl Default for Vault {
    fn default() -> Self {
        Self::File("scanlab.key".into())
    }
}

impl std::fmt::Debug for Vault {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Vault")
    }
}

impl Vault {
    pub fn given(key: &str) -> Result<Self> {
        if key.trim().len() < SHORTEST_KEY {
            let cure = format!("use {SHORTEST_KEY} or more random characters, as from `openssl rand -hex 32`.");
            return Err(Error::parameter("SCANLAB_SECRET_KEY", cure));
        }
        Ok(Self::Given(key.trim().into()))
    }

    /// `place` says whose the secret is and where it may go. Copied to a row with another place, it does not open.
    pub fn seal(&self, secret: &str, place: &str) -> Result<String> {
        if let Self::File(path) = self
            && !path.try_exists()?
        {
            create(path).map_err(|error| Error::internal(format!("Cannot make {}: {error}", path.display())))?;
        }
        let nonce: [u8; NONCE] = rand::random();
        let payload = Payload { msg: secret.as_bytes(), aad: place.as_bytes() };
        let sealed = self.cipher()?.encrypt(&nonce.into(), payload).map_err(Error::internal)?;
        Ok(BASE64_STANDARD.encode([&nonce, &sealed[..]].concat()))
    }

    pub fn open(&self, sealed: &str, place: &str) -> Result<String> {
        let (cipher, bytes) = (self.cipher()?, BASE64_STANDARD.decode(sealed).unwrap_or_default());
        let (nonce, msg) = bytes.split_first_chunk::<NONCE>().ok_or_else(locked)?;
        let secret = cipher.decrypt(&XNonce::from(*nonce), Payload { msg, aad: place.as_bytes() });
        String::from_utf8(secret.map_err(|_| locked())?).map_err(Error::internal)
    }

    fn cipher(&self) -> Result<XChaCha20Poly1305> {
        match self {
            Self::Given(key) => XChaCha20Poly1305::new_from_slice(&Sha256::digest(key)).map_err(Error::internal),
            Self::File(path) => match std::fs::read_to_string(path) {
                Ok(key) => Self::given(&key)?.cipher(),
                Err(error) if error.kind() == ErrorKind::NotFound => Err(locked()),
                Err(error) => Err(Error::internal(format!("Cannot read {}: {error}", path.display()))),
            },
        }
    }
}

/// Only its owner can read it, it appears whole, and of two processes that race both use the winner's.
fn create(path: &Path) -> std::io::Result<()> {
    let path = std::path::absolute(path)?;
    let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    writeln!(file, "{}", hex::encode(rand::random::<[u8; 32]>()))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(&path) {
        Ok(_) => tracing::info!("Made {}, which unlocks portal keys. Keep a copy apart from backups", path.display()),
        Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => {}
        Err(refusal) => return Err(refusal.error),
    }
    Ok(())
}

fn locked() -> Error {
    let detail = "A stored secret was encrypted under a key that this server does not have. Give every server the \
                  same SCANLAB_SECRET_KEY or key file, or store the portal key or webhook again.";
    Error::new(Code::Conflict, detail)
}
