//! The calls that a kernel is tried on.

use gemmcrowd_core::{Operand, Problem};
use gemmcrowd_kernels::{Call, Epilogue, Spacing};
use gemmcrowd_runner::Case;

/// How the matrices of a batch are found.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Arrangement {
    Strided,
    /// One operand has a stride of 0.
    SharedA,
    SharedB,
    /// All three are listed, with the last product first.
    Listed,
    /// B is listed, and the others are strided.
    ListedB,
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Trial {
    pub size: [u32; 3],
    pub batch: u32,
    /// Unused elements in front of each matrix, and after each column.
    pub gap: u32,
    pub arrangement: Arrangement,
    pub alpha: [f64; 2],
    pub beta: [f64; 2],
    pub epilogue: Epilogue,
}

impl Trial {
    pub(crate) const fn single(size: [u32; 3], gap: u32) -> Self {
        Self::batch(size, 1, gap, Arrangement::Strided)
    }

    pub(crate) const fn batch(size: [u32; 3], batch: u32, gap: u32, arrangement: Arrangement) -> Self {
        Self { size, batch, gap, arrangement, alpha: [0.75, -1.5], beta: [-0.5, 0.25], epilogue: Epilogue::NONE }
    }

    /// C starts as NaN, which must not be read.
    pub(crate) const fn overwriting(self) -> Self {
        Self { beta: [0.0; 2], ..self }
    }

    /// In the precision and with the transposes of `like`.
    fn problem(&self, like: &Problem) -> Problem {
        like.with_size(self.size).with_batch(self.batch).in_whole_blocks()
    }

    /// A list is only another way to name these strided matrices.
    pub(crate) fn strided_call(&self, like: &Problem) -> Call {
        let mut call = Call::with_gaps(&self.problem(like), self.gap);
        (call.epilogue, call.bias_offset) = (self.epilogue, self.gap);
        match self.arrangement {
            Arrangement::SharedA => call.spacing.a = Spacing::Stride(0),
            Arrangement::SharedB => call.spacing.b = Spacing::Stride(0),
            _ => {}
        }
        call
    }

    pub(crate) fn case(&self, like: &Problem) -> Case {
        Case::new(self.problem(like), self.strided_call(like), self.alpha, self.beta, 1)
    }

    /// The call that the kernels get, and its list of offsets.
    pub(crate) fn call(&self, like: &Problem) -> (Call, Vec<u32>) {
        let in_order = 0..self.batch;
        let (operands, products): (&[Operand], Vec<u32>) = match self.arrangement {
            Arrangement::Listed => (&Operand::ALL, in_order.rev().collect()),
            Arrangement::ListedB => (&[Operand::B], in_order.collect()),
            _ => (&[], Vec::new()),
        };
        let (mut call, mut list) = (self.strided_call(like), Vec::new());
        for &operand in operands {
            let offsets: Vec<_> =
                products.iter().map(|product| call.offsets[operand] + product * call.stride(operand)).collect();
            call.offsets[operand] = list.len() as u32;
            call.spacing[operand] = Spacing::listed(&offsets);
            list.extend(offsets);
        }
        (call, list)
    }
}

/// Each arrangement with odd sizes, and aligned so that nothing is copied to a padded buffer. C has two tiles of 64
/// one way or the other.
pub(crate) const SMALL: &[Trial] = &[
    Trial::single([19, 17, 69], 1),
    Trial::single([67, 2, 1], 0).overwriting(),
    Trial::single([1, 67, 3], 0),
    Trial::batch([16, 8, 8], 2, 8, Arrangement::Strided).overwriting(),
    Trial::batch([5, 3, 7], 2, 1, Arrangement::SharedA),
    Trial::batch([3, 5, 2], 2, 0, Arrangement::SharedB),
    Trial::batch([7, 2, 5], 3, 1, Arrangement::Listed),
    Trial::batch([8, 8, 8], 2, 0, Arrangement::ListedB),
];

/// Beyond any tile, and with many steps along k. They would take an interpreter too long.
pub(crate) const LARGE: &[Trial] = &[
    Trial::single([261, 267, 75], 3),
    Trial::single([136, 72, 1064], 8).overwriting(),
    Trial::batch([131, 35, 150], 3, 1, Arrangement::Strided),
    Trial::batch([40, 136, 72], 3, 8, Arrangement::SharedA),
    Trial::batch([72, 24, 264], 4, 16, Arrangement::Listed).overwriting(),
    Trial::batch([3, 2, 4], 101, 0, Arrangement::Strided),
];

/// Quantized rows that are aligned to 16 bytes, with several k-tiles. The first ends with its buffer, and the second with
/// an odd block.
pub(crate) const ALIGNED_BLOCKS: &[Trial] =
    &[Trial::single([19, 1, 2048], 0).overwriting(), Trial::batch([9, 3, 2208], 2, 16, Arrangement::Strided)];
