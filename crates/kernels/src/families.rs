pub(crate) mod clblast;
mod packed;
mod simple;
mod tensor;
mod tiled;

pub(crate) use packed::Packed;
pub(crate) use simple::Simple;
pub(crate) use tensor::Tensor;
pub(crate) use tiled::Tiled;
