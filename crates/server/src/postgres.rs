//! Reaching Postgres, and running a private one.

mod cluster;
mod database;

pub(crate) use cluster::IfMissing;
pub(crate) use database::Database;
