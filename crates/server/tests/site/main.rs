//! The real server on a real Postgres, driven through its API and its command line.

mod admins;
mod browser;
mod campaigns;
mod cluster;
mod crowds;
mod data;
mod devices;
mod figures;
mod fixtures;
mod harness;
mod join;
mod lists;
mod machines;
mod observations;
mod other_origins;
mod pages;
mod protocol;
mod ranking;
mod selectors;
mod stored;
mod sync;
mod trip;
mod trust;
mod uploads;
mod volunteers;
