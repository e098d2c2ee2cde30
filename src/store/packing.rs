//! The compression of every stored file, result and artifact.

use zstd::bulk::Compressor;
use zstd::zstd_safe::CParameter;

use crate::error::{Error, Result};

/// Files are cut into chunks of this many bytes before packing. Stored files depend on it, so it never changes.
pub const CHUNK: usize = 1 << 21;

pub fn pack(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(1)?;
    compressor.include_checksum(true)?;
    // In tables of numbers, short matches cost more time and space than they save.
    compressor.set_parameter(CParameter::MinMatch(7))?;
    compressor.set_parameter(CParameter::HashLog(10))?;
    Ok(compressor.compress(bytes)?)
}

pub fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    zstd::decode_all(packed).map_err(damaged)
}

/// `bytes` has the chunk's exact size.
pub fn unpack_into(packed: &[u8], bytes: &mut [u8]) -> Result<()> {
    match zstd::bulk::decompress_to_buffer(packed, bytes).map_err(damaged)? {
        size if size == bytes.len() => Ok(()),
        size => Err(damaged(format!("a chunk has {size} bytes for {}", bytes.len()))),
    }
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    Error::internal(format!("Stored data is damaged ({cause}). Restore the database from a backup."))
}
