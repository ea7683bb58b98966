//! Filters and columns that several datasets share.

pub(super) use gemmcrowd_formats::spreadsheet::{CONFIG, Column, PROBLEM, TIMING};

pub(super) const DEVICE_FILTERS: &[&str] = &["device", "vendor", "type", "q"];

pub(super) const DEVICE: &[Column] = &[
    ("device", "/device/name", "The model's name"),
    ("device_slug", "/device/slug", "The model's part of its page's address"),
];
pub(super) const STACK: &[Column] = &[("stack", "/stack", "The software that drives the device, such as rocm")];
pub(super) const GAIN: &[Column] = &[("gain", "/gain", "Speed over the default kernel's in the same final")];
