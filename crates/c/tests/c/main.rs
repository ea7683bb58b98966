//! The library as it is installed, from programs in C, C++ and Python on PoCL.

mod installed;
mod packaging;
mod programs;
mod python;
