//! `libgemmcrowd_clblast.so`, which answers CLBlast's GEMM calls if it is preloaded or linked first.
//!
//! `exports` lists the symbols, and `routines` has a function for each kind. That describes its arguments as a `call`,
//! which is checked as CLBlast would and then enqueued. What we cannot serve goes on to the `real` CLBlast.
//!
//! The C++ names, and standing in for a library at all, are particular to 64-bit Linux. Elsewhere this crate is empty.
#![cfg(all(target_os = "linux", target_pointer_width = "64"))]
#![expect(unsafe_code, reason = "this crate is the crossing from C and C++")]

#[macro_use]
mod routines;

mod arguments;
mod call;
mod element;
mod exports;
mod real;
mod status;
