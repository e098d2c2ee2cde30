//! The compression of every stored file, result and artifact.

use zstd::bulk::Compressor;

use crate::error::Result;

/// Files are cut into chunks of this many bytes before packing. Stored files depend on it, so it never changes.
pub const CHUNK: usize = 1 << 21;

pub fn pack(bytes: &[u8]) -> Result<Vec<u8>> {
    let mut compressor = Compressor::new(1)?;
    compressor.include_checksum(true)?;
    Ok(compressor.compress(bytes)?)
}

pub fn unpack(packed: &[u8]) -> Result<Vec<u8>> {
    Ok(zstd::decode_all(packed)?)
}

/// `bytes` has the chunk's exact size.
pub fn unpack_into(packed: &[u8], bytes: &mut [u8]) -> Result<()> {
    zstd::bulk::decompress_to_buffer(packed, bytes)?;
    Ok(())
}
