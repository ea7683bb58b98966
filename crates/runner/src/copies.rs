//! Copies of a case's matrices, which calls take in turn so that none finds its operands in a cache.

use gemmcrowd_core::{DeviceRecord, Operand, PerOperand};
use gemmcrowd_kernels::Call;

use crate::case::Case;

/// Several times the cache of most devices. Drivers do not report the last level's size reliably.
const LEAST_BYTES: u64 = 320 << 20;
const TIMES_THE_CACHE: u64 = 4;
/// Each has a schedule on the host. A product that would need more takes less time than its launch.
const MOST_COPIES: u64 = 1 << 14;
/// That of `cudaMalloc`, which cuBLASLt's heuristic assumes.
const ALIGNMENT: usize = 256;

/// Copy 0 is the case's own matrices, between their guards. The others follow in the same buffers.
#[derive(Debug, Clone)]
pub(crate) struct Copies {
    pub count: usize,
    layouts: PerOperand<Layout>,
    next: usize,
}

/// One operand's buffer, in bytes.
#[derive(Debug, Clone, Copy)]
struct Layout {
    original: usize,
    length: usize,
    first_copy: usize,
}

impl Copies {
    pub(crate) fn one(case: &Case) -> Self {
        let layouts = case.placements.map(|placement| Layout {
            original: placement.offset_bytes(),
            length: placement.end_bytes() - placement.offset_bytes(),
            first_copy: placement.buffer_bytes().next_multiple_of(ALIGNMENT),
        });
        Self { count: 1, layouts, next: 0 }
    }

    /// Enough to exceed the device's cache several times, as far as its memory allows.
    pub(crate) fn cold(case: &Case, device: &DeviceRecord) -> Self {
        let one = Self::one(case);
        let cache = device.probed.map_or(0, |probed| u64::from(probed.cache_kib) << 10);
        // Kernels address a buffer with 32-bit offsets.
        let room = (device.memory_bytes / 8).min(device.max_allocation_bytes / 2).min(1 << 30);
        let wanted = LEAST_BYTES.max(TIMES_THE_CACHE * cache).min(room);
        let each: usize = one.layouts.into_iter().map(|layout| layout.length.next_multiple_of(ALIGNMENT)).sum();
        Self { count: wanted.div_ceil(each as u64).clamp(1, MOST_COPIES) as usize, ..one }
    }

    /// The copy for the next call. The first is copy 0.
    pub(crate) fn take(&mut self) -> usize {
        let copy = self.next;
        self.next = if copy + 1 == self.count { 0 } else { copy + 1 };
        copy
    }

    /// Makes copy 0 the next.
    pub(crate) fn rewind(&mut self) {
        self.next = 0;
    }

    /// Where a copy of A, B and C begins in their buffers.
    pub(crate) fn offsets_bytes(&self, copy: usize) -> PerOperand<usize> {
        self.layouts.map(|layout| match copy {
            0 => layout.original,
            _ => layout.first_copy + (copy - 1) * layout.length.next_multiple_of(ALIGNMENT),
        })
    }

    /// The case's call on a copy.
    pub(crate) fn call(&self, case: &Case, copy: usize) -> Call {
        let bytes = self.offsets_bytes(copy);
        let offsets = PerOperand::from_fn(|operand| {
            (bytes[operand] / case.problem.precision.unit_bytes(operand) as usize) as u32
        });
        Call { offsets, ..case.call }
    }

    /// An operand's matrices, out of the case's buffer.
    pub(crate) fn matrices<'a>(&self, operand: Operand, buffer: &'a [u8]) -> &'a [u8] {
        let Layout { original, length, .. } = self.layouts[operand];
        &buffer[original..original + length]
    }

    /// The case's buffer of an operand, followed by the other copies.
    pub(crate) fn buffer(&self, case: &Case, operand: Operand) -> Vec<u8> {
        let mut buffer = case.initial(operand);
        let Layout { original, length, .. } = self.layouts[operand];
        buffer.reserve(self.offsets_bytes(self.count)[operand] - buffer.len());
        for copy in 1..self.count {
            buffer.resize(self.offsets_bytes(copy)[operand], 0);
            buffer.extend_from_within(original..original + length);
        }
        buffer
    }
}

#[cfg(test)]
mod tests {
    use gemmcrowd_core::{Precision, Probed, Problem, Transposes};

    use super::*;

    fn device(memory_bytes: u64, cache_kib: Option<f64>) -> DeviceRecord {
        let probed = cache_kib.map(|kib| Probed::new(8, 1.0, 1.0, kib, 1.0));
        DeviceRecord { memory_bytes, max_allocation_bytes: memory_bytes / 4, probed, ..DeviceRecord::default() }
    }

    #[test]
    fn the_copies_exceed_the_cache_and_fit_the_memory() {
        let case = Case::timed(Problem::new(Precision::S, [512, 512, 256], Transposes::NN), 1);
        let mebibytes = |device| 2 * Copies::cold(&case, &device).count;
        let devices = [device(1 << 36, None), device(1 << 36, Some(262_144.0)), device(1 << 30, None)];
        assert_eq!(devices.map(mebibytes), [320, 1024, 128]);
    }

    #[test]
    fn calls_take_each_copy_in_turn_and_each_is_aligned_and_equal_to_the_first() {
        let case = Case::timed(Problem::new(Precision::H, [33, 7, 19], Transposes::NN).with_batch(3), 1);
        let mut copies = Copies::cold(&case, &device(1 << 17, None));
        assert_eq!([(); 5].map(|()| copies.take()), [0, 1, 2, 0, 1]);
        for operand in Operand::INPUTS {
            let (buffer, first) = (copies.buffer(&case, operand), copies.matrices(operand, case.input(operand)));
            assert!(buffer.starts_with(case.input(operand)));
            for start in (0..3).map(|copy| 2 * copies.call(&case, copy).offsets[operand] as usize) {
                assert!(start.is_multiple_of(ALIGNMENT) && buffer[start..].starts_with(first));
            }
        }
    }
}
