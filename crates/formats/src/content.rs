//! From stored bytes to text.

use std::{
    borrow::Cow,
    io::{self, BufRead, BufReader, Read},
};

use flate2::bufread::MultiGzDecoder;
use gemmcrowd_core::{Invalid, invalid};

const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

/// UTF-8, unless a byte order mark says otherwise: PowerShell writes UTF-16.
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// `source`, without its gzip if it has one.
pub(crate) fn unpacked<'a>(source: impl Read + 'a) -> io::Result<Box<dyn Read + 'a>> {
    let mut source = BufReader::new(source);
    Ok(if source.fill_buf()?.starts_with(GZIP_MAGIC) {
        Box::new(MultiGzDecoder::new(source))
    } else {
        Box::new(source)
    })
}

pub(crate) fn unpack(source: impl Read, limit: u64) -> Result<Vec<u8>, Invalid> {
    let mut bytes = Vec::new();
    unpacked(source)
        .and_then(|content| content.take(limit + 1).read_to_end(&mut bytes))
        .map_err(|error| invalid!("the file, or its zip or gzip packing, is damaged: {error}"))?;
    if bytes.len() as u64 > limit {
        return Err(invalid!("the file is larger than {} MiB unpacked", limit >> 20));
    }
    Ok(bytes)
}
