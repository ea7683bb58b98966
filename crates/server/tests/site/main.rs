//! The real server on a real Postgres, driven through its API and its command line.

mod admins;
mod browser;
mod campaigns;
mod cluster;
mod crowds;
mod data;
mod devices;
mod fixtures;
mod guests;
mod harness;
mod pages;
mod stored;
mod trip;
mod trust;
mod uploads;
mod volunteers;
