//! Checking a call's buffers: their context, size, access and alignment, and that C overlaps nothing.

use gemmcrowd_kernels::Spacing;

use super::{
    Request, Validated, invalid,
    overlap::{Footprint, Starts},
};
use crate::{
    Error,
    cl::{Context, Memory, Owner},
};

const C: usize = 2;

impl Validated<'_> {
    pub(super) fn check_buffers(&mut self, context: &Context) -> Result<(), Error> {
        let inputs = match self.request.has_product {
            true => &[(0, self.check_buffer(0, context)?), (1, self.check_buffer(1, context)?)][..],
            false => &[],
        };
        let output = self.check_buffer(C, context)?;
        let c = self.footprint(C, &output);
        if c.overlaps_itself() {
            return invalid(match self.request.call.spacing[C] {
                Spacing::Stride(stride) => format!("with a stride of {stride}, the products' matrices C overlap"),
                Spacing::Listed { .. } => "with the listed offsets, the products' matrices C overlap".into(),
            });
        }
        for (operand, input) in inputs {
            if input.owner == output.owner && c.overlaps(&self.footprint(*operand, input)) {
                return invalid(format!("C overlaps {}", self.names[*operand]));
            }
        }
        Ok(())
    }

    fn check_buffer(&mut self, operand: usize, context: &Context) -> Result<Memory, Error> {
        let (name, buffer, needed) = (self.names[operand], self.buffers[operand], self.ends[operand]);
        if buffer.raw().is_null() {
            return invalid(format!("the buffer of {name} is NULL"));
        }
        // Drivers need not notice a buffer of another context, and some crash on one.
        if !buffer.belongs_to(context)? {
            return invalid(format!("the buffer of {name} belongs to another context than the queue"));
        }
        let element_bytes = self.request.problem.precision.bytes() as usize;
        let length = buffer.bytes()? / element_bytes;
        if needed > length as u64 {
            return Err(Error::BufferTooShort(format!(
                "{name} needs {needed} elements, and its buffer holds {length}"
            )));
        }
        let memory = buffer.memory()?;
        if operand == C && !memory.is_writable {
            return invalid("the buffer of C is read-only".into());
        }
        // That goes for C with beta 0 too, as a kernel may keep partial sums there.
        if !memory.is_readable {
            return invalid(format!("the buffer of {name} is write-only, and kernels must be able to read it"));
        }
        // The driver aligns its own buffers for any vector. The program's memory need only suit the elements.
        if memory.owner == Owner::Host {
            if !memory.start.is_multiple_of(element_bytes) {
                return invalid(format!(
                    "the host memory of {name} is not aligned to an element's {element_bytes} bytes"
                ));
            }
            self.request.call.set_buffer_address(operand, memory.start / element_bytes);
        }
        Ok(memory)
    }

    fn footprint(&self, operand: usize, memory: &Memory) -> Footprint<'_> {
        let Request { problem, call, .. } = &self.request;
        let (extent, offset) = (problem.extents()[operand], call.offsets[operand]);
        Footprint {
            base: (memory.start / problem.precision.bytes() as usize) as u64,
            starts: match call.spacing[operand] {
                Spacing::Stride(stride) => Starts::Strided { offset, stride, count: call.batch },
                Spacing::Listed { .. } => Starts::Listed(&self.list[offset as usize..][..call.batch as usize]),
            },
            rows: extent.rows.into(),
            columns: extent.columns.into(),
            leading: call.leading[operand].into(),
        }
    }
}
