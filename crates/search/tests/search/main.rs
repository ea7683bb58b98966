//! The search, through its public interface, on made-up kernels.

mod hints;
mod listing;
mod search;
mod simulate;
mod toy;
