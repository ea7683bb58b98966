//! Checking a call's buffers: their context, size, access and alignment, and that C overlaps nothing.

use std::fmt::Display;

use gemmcrowd_core::{ElementType, Operand};
use gemmcrowd_kernels::Spacing;

use super::{
    Request, Validated, invalid,
    overlap::{Footprint, Starts},
};
use crate::{
    Error,
    cl::{Buffer, Context, Memory, Owner},
};

impl Validated<'_> {
    pub(super) fn check_buffers(&mut self, context: &Context) -> Result<(), Error> {
        let inputs = match self.request.has_product {
            true => &[
                (Operand::A, self.check_matrix(Operand::A, context)?),
                (Operand::B, self.check_matrix(Operand::B, context)?),
            ][..],
            false => &[],
        };
        let output = self.check_matrix(Operand::C, context)?;
        if !output.is_writable {
            return invalid("the buffer of C is read-only".into());
        }
        let c = self.footprint(Operand::C, &output);
        if c.overlaps_itself() {
            return invalid(match self.request.call.spacing.c {
                Spacing::Stride(stride) => format!("with a stride of {stride}, the products' matrices C overlap"),
                Spacing::Listed { .. } => "with the listed offsets, the products' matrices C overlap".into(),
            });
        }
        for (operand, input) in inputs {
            if input.owner == output.owner && c.overlaps(&self.footprint(*operand, input)) {
                return invalid(format!("C overlaps {}", self.names[*operand]));
            }
        }

        let Request { problem, call, .. } = &self.request;
        let Some((buffer, axis)) = self.bias.zip(call.epilogue.bias) else { return Ok(()) };
        let (element, length) = (problem.precision.element(Operand::C), u64::from(axis.pick(problem.m, problem.n)));
        let memory = check_buffer(buffer, "the bias", element, u64::from(call.bias_offset) + length, context)?;
        let (unit_bytes, starts) =
            (element.unit_bytes().into(), Starts::Strided { offset: call.bias_offset, stride: 0, count: 1 });
        let bytes = length * unit_bytes;
        let bias = Footprint { base: memory.start as u64, starts, unit_bytes, rows: bytes, columns: 1, leading: bytes };
        if memory.owner == output.owner && c.overlaps(&bias) { invalid("C overlaps the bias".into()) } else { Ok(()) }
    }

    fn check_matrix(&mut self, operand: Operand, context: &Context) -> Result<Memory, Error> {
        let element = self.request.problem.precision.element(operand);
        let memory = check_buffer(self.buffers[operand], self.names[operand], element, self.ends[operand], context)?;
        if memory.owner == Owner::Host {
            self.request.call.set_buffer_address(operand, memory.start / element.unit_bytes() as usize);
        }
        Ok(memory)
    }

    fn footprint(&self, operand: Operand, memory: &Memory) -> Footprint<'_> {
        let Request { problem, call, .. } = &self.request;
        let (extent, offset) = (problem.extents()[operand], call.offsets[operand]);
        let unit_bytes = problem.precision.unit_bytes(operand).into();
        Footprint {
            base: memory.start as u64,
            starts: match call.spacing[operand] {
                Spacing::Stride(stride) => Starts::Strided { offset, stride, count: call.batch },
                Spacing::Listed { .. } => Starts::Listed(&self.list[offset as usize..][..call.batch as usize]),
            },
            unit_bytes,
            rows: u64::from(extent.rows) * unit_bytes,
            columns: extent.columns.into(),
            leading: u64::from(call.leading[operand]) * unit_bytes,
        }
    }
}

/// The buffer must hold so many units.
fn check_buffer(
    buffer: &Buffer,
    name: impl Display,
    element: ElementType,
    needed: u64,
    context: &Context,
) -> Result<Memory, Error> {
    if buffer.raw().is_null() {
        return invalid(format!("the buffer of {name} is NULL"));
    }
    // Drivers need not notice a buffer of another context, and some crash on one.
    if !buffer.belongs_to(context)? {
        return invalid(format!("the buffer of {name} belongs to another context than the queue"));
    }
    let length = buffer.bytes()? / element.unit_bytes() as usize;
    if needed > length as u64 {
        let units = if element.is_quantized() { "bytes" } else { "elements" };
        return Err(Error::BufferTooShort(format!("{name} needs {needed} {units}, and its buffer holds {length}")));
    }
    let memory = buffer.memory()?;
    // That goes for C with beta 0 too, as a kernel may keep partial sums there.
    if !memory.is_readable {
        return invalid(format!("the buffer of {name} is write-only, and kernels must be able to read it"));
    }
    // The driver aligns its own buffers for any vector. The program's memory need only suit the elements.
    let alignment = element.unit_bytes() * element.alignment();
    if memory.owner == Owner::Host && !memory.start.is_multiple_of(alignment as usize) {
        return invalid(format!("the host memory of {name} is not aligned to an element's {alignment} bytes"));
    }
    Ok(memory)
}
