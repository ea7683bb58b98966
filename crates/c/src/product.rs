//! The header's structs, and reading them. Its enums are plain numbers here, as C can put any value in one.

use std::{
    ffi::c_int,
    mem::{MaybeUninit, offset_of},
    slice,
};

use gemmcrowd_core::{Operand, PerOperand, Precision, Transpose, limits};
use gemmcrowd_engine::{
    Activation, Bias, BiasAxis, Error, Layout, Matrices, Product, Steps,
    cl::{Buffer, Raw},
};

use crate::invalid;

/// `gemmcrowd_scalar`
#[repr(C)]
pub struct CScalar {
    pub real: f64,
    pub imaginary: f64,
}

/// `gemmcrowd_matrix`
#[repr(C)]
pub struct CMatrix {
    pub buffer: Raw,
    pub leading_dimension: usize,
    pub offset: usize,
    pub transpose: c_int,
    pub stride: usize,
    pub offsets: *const usize,
}

/// `gemmcrowd_product`. A new field goes at the end, leaves no padding, and means "as before" where it is zero.
#[repr(C)]
pub struct CProduct {
    pub precision: c_int,
    pub layout: c_int,
    pub m: usize,
    pub n: usize,
    pub k: usize,
    pub alpha: CScalar,
    pub a: CMatrix,
    pub b: CMatrix,
    pub beta: CScalar,
    pub c: CMatrix,
    pub bias: Raw,
    pub bias_offset: usize,
    pub bias_axis: c_int,
    pub activation: c_int,
}

impl CProduct {
    /// The fields that every release has.
    pub(crate) const LEAST_SIZE: usize = offset_of!(Self, c) + size_of::<CMatrix>();

    /// The caller's struct, which may be of an earlier or a later release. Fields that it lacks are zero.
    ///
    /// # Safety
    /// `theirs` must be null, or hold `size` bytes.
    pub(crate) unsafe fn copy_from(theirs: *const Self, size: usize) -> Result<Self, Error> {
        if theirs.is_null() {
            return Err(invalid("the product is NULL"));
        }
        if !(Self::LEAST_SIZE..=4096).contains(&size) || !size.is_multiple_of(align_of::<Self>()) {
            return Err(invalid(format!("the product's size is {size}, which is not sizeof(gemmcrowd_product)")));
        }
        let (known, mut ours) = (size.min(size_of::<Self>()), MaybeUninit::<Self>::zeroed());
        // SAFETY: the caller vouches for `size` bytes, and later fields have no padding.
        let later_fields = unsafe { slice::from_raw_parts(theirs.cast::<u8>().add(known), size - known) };
        if later_fields.iter().any(|&byte| byte != 0) {
            let version = env!("CARGO_PKG_VERSION");
            return Err(Error::Unsupported(format!(
                "the product sets a field that needs a later library than {version}"
            )));
        }
        // SAFETY: both have `known` bytes, and any bytes are a `CProduct`.
        unsafe {
            ours.as_mut_ptr().cast::<u8>().copy_from_nonoverlapping(theirs.cast(), known);
            Ok(ours.assume_init())
        }
    }

    /// For preparing and describing, where a leading dimension of 0 stands for tightly packed matrices.
    ///
    /// # Safety
    /// Each list must be null or `batch` long.
    pub(crate) unsafe fn read_without_buffers(&self, batch: usize) -> Result<Product<'_>, Error> {
        // SAFETY: the caller vouches for the lists, and the buffers are replaced before anything uses them.
        let mut product = unsafe { self.read(batch) }?;
        product.bias.iter_mut().for_each(|bias| bias.buffer = Buffer::none());
        for operand in Operand::ALL {
            product.matrices[operand].buffer = Buffer::none();
            if product.matrices[operand].leading == 0 {
                product.pack_tightly(operand);
            }
        }
        Ok(product)
    }

    /// # Safety
    /// Each buffer must be null or live, and each list null or `batch` long.
    pub(crate) unsafe fn read(&self, batch: usize) -> Result<Product<'_>, Error> {
        let precision = numbered(&Precision::ALL, self.precision, "precision")?;
        let precision = precision.ok_or_else(|| invalid("the precision is 0, which is no gemmcrowd_precision"))?;
        let axis = numbered(BiasAxis::ALL, self.bias_axis, "bias_axis")?;
        if axis.is_none() && !self.bias.is_null() {
            return Err(invalid("there is a bias, and no bias_axis"));
        }
        // SAFETY: the caller keeps the buffer alive during the call.
        let buffer = unsafe { Buffer::borrow_one(&self.bias) };
        let layout = match self.layout {
            1 => Layout::ColumnMajor,
            2 => Layout::RowMajor,
            other => return Err(invalid(format!("the layout is {other}, which is no gemmcrowd_layout"))),
        };
        // A count that has wrapped around must not become the length of a list.
        if batch > limits::BATCH as usize {
            return Err(invalid(format!("the batch {batch} is above {}", limits::BATCH)));
        }
        let matrices = PerOperand { a: &self.a, b: &self.b, c: &self.c };
        Ok(Product {
            precision,
            layout,
            size: [self.m, self.n, self.k],
            batch,
            alpha: self.alpha.read("alpha", precision)?,
            beta: self.beta.read("beta", precision)?,
            // SAFETY: the caller vouches for all three.
            matrices: PerOperand::try_from_fn(|operand| unsafe { matrices[operand].read(operand, batch) })?,
            bias: axis.map(|axis| Bias { buffer, offset: self.bias_offset, axis }),
            activation: numbered(Activation::ALL, self.activation, "activation")?,
        })
    }
}

/// The header numbers the values of these enums from 1, in our order.
fn numbered<T: Copy>(values: &[T], number: c_int, name: &str) -> Result<Option<T>, Error> {
    let value = usize::try_from(number).ok().and_then(|number| values.get(number.checked_sub(1)?));
    match value {
        None if number != 0 => Err(invalid(format!("the {name} is {number}, which is no gemmcrowd_{name}"))),
        value => Ok(value.copied()),
    }
}

impl CScalar {
    /// Rounded as the kernel will get it, since a scalar that rounds to zero must follow the rules for zero.
    fn read(&self, name: &str, precision: Precision) -> Result<[f64; 2], Error> {
        if self.imaginary != 0.0 && !precision.is_complex() {
            return Err(invalid(format!("{name} has an imaginary part, and the matrices are real")));
        }
        let rounded = |part: f64| if precision.is_double() { part } else { f64::from(part as f32) };
        Ok([rounded(self.real), rounded(self.imaginary)])
    }
}

impl CMatrix {
    /// # Safety
    /// The buffer must be null or live, and the list null or `batch` long.
    unsafe fn read(&self, name: Operand, batch: usize) -> Result<Matrices<'_>, Error> {
        let transpose = match self.transpose {
            0 => Transpose::N,
            1 => Transpose::T,
            2 => Transpose::C,
            other => {
                return Err(invalid(format!("the transpose of {name} is {other}, which is no gemmcrowd_transpose")));
            }
        };
        let steps = if self.offsets.is_null() {
            Steps::Stride(self.stride)
        } else {
            // SAFETY: the caller vouches for the list's length.
            Steps::Offsets(unsafe { slice::from_raw_parts(self.offsets, batch) })
        };
        // SAFETY: the caller keeps the buffer alive during the call.
        let buffer = unsafe { Buffer::borrow_one(&self.buffer) };
        Ok(Matrices { buffer, leading: self.leading_dimension, transpose, offset: self.offset, steps })
    }
}
