//! Device memory for a schedule's copies and partial sums.

use std::{cmp::Reverse, collections::BTreeMap};

use gemmcrowd_core::{DeviceKind, DeviceRecord};
use gemmcrowd_kernels::{BufferName, Schedule};

use crate::{
    Error,
    cl::{Buffer, Queue},
};

/// Buffers that only grow. A schedule's largest need gets the first, its second largest the second, and so on.
///
/// Under a limit, the first may take half of it, the second a quarter, and so on. So calls that each keep to those
/// shares keep to the limit together, and none has to free a buffer that the next would allocate again.
#[derive(Default)]
pub struct Scratch {
    buffers: Vec<(Buffer, u64)>,
    /// What the buffers stand for in the last schedule.
    ranked: Vec<(Reverse<u64>, BufferName)>,
}

/// The buffers by falling size, each with its share of the limit.
fn with_shares(needs: &BTreeMap<BufferName, u64>, limit: u64) -> impl Iterator<Item = (BufferName, u64, u64)> {
    let mut ranked: Vec<_> = needs.iter().map(|(&name, &bytes)| (Reverse(bytes), name)).collect();
    ranked.sort_unstable();
    ranked.into_iter().zip(1..).map(move |((Reverse(bytes), name), rank)| (name, bytes, limit >> rank))
}

impl Scratch {
    /// A queue's limit unless the program sets one. A large GPU gets more, as it takes larger blocks to fill it.
    pub(crate) fn default_limit(device: &DeviceRecord) -> u64 {
        const LEAST: u64 = 64 << 20;
        if device.kind == DeviceKind::Cpu { LEAST } else { (device.memory_bytes / 128).clamp(LEAST, 4 * LEAST) }
    }

    /// The bytes by which these needs exceed their shares of the limit.
    pub(crate) fn excess(needs: &BTreeMap<BufferName, u64>, limit: u64) -> u64 {
        with_shares(needs, limit).map(|(_, bytes, share)| bytes.saturating_sub(share)).fold(0, u64::saturating_add)
    }

    /// Needs without excess, raised towards powers of two, so that slowly growing calls seldom allocate.
    pub(crate) fn rounded_up(needs: BTreeMap<BufferName, u64>, limit: u64) -> BTreeMap<BufferName, u64> {
        with_shares(&needs, limit).map(|(name, bytes, share)| (name, bytes.next_power_of_two().min(share))).collect()
    }

    pub fn reserve(&mut self, queue: &Queue, schedule: &Schedule) -> Result<(), Error> {
        self.ranked.clear();
        self.ranked.extend(schedule.scratch.iter().map(|(&name, &bytes)| (Reverse(bytes), name)));
        self.ranked.sort_unstable();
        for (rank, &(Reverse(bytes), _)) in self.ranked.iter().enumerate() {
            match self.buffers.get_mut(rank) {
                Some((_, reserved)) if *reserved >= bytes => {}
                // The driver keeps the old buffer until the launches that use it are done.
                Some(held) => *held = (queue.allocate(bytes as usize)?, bytes),
                None => self.buffers.push((queue.allocate(bytes as usize)?, bytes)),
            }
        }
        Ok(())
    }

    /// Panics unless the last schedule reserved it.
    pub fn buffer(&self, name: BufferName) -> &Buffer {
        let rank = self.ranked.iter().position(|(_, reserved)| *reserved == name);
        &self.buffers[rank.expect("a launch uses only its schedule's scratch")].0
    }
}
