//! CLBlast's GEMM, bound to one fixture on the terms that our own kernels get: no offsets, and scratch that is kept.

use std::{cell::LazyCell, ffi::c_void, ptr};

use gemmcrowd_core::{Failure, FailureKind, Operand, PerOperand, Precision, Transpose};
use gemmcrowd_engine::{
    cl::{Buffer, Queue},
    elements::GUARD_BYTES,
};

use crate::{
    failures::{does_not_fit, failure},
    fixture::Fixture,
    peers::{
        cblas::{COLUMN_MAJOR, cblas_transpose},
        shared::Shared,
    },
};

const NO_HALF_PRECISION: i32 = -2045;
const BUILD_FAILURE: i32 = -11;

pub(super) type Handle = *mut c_void;
#[rustfmt::skip]
type Gemm<S> = unsafe extern "C" fn(
    i32, i32, i32, usize, usize, usize,
    S, Handle, usize, usize, Handle, usize, usize,
    S, Handle, usize, usize,
    *mut Handle, *mut Handle, Handle,
) -> i32;
#[rustfmt::skip]
type StridedGemm<S> = unsafe extern "C" fn(
    i32, i32, i32, usize, usize, usize,
    S, Handle, usize, usize, usize, Handle, usize, usize, usize,
    S, Handle, usize, usize, usize,
    usize, *mut Handle, *mut Handle,
) -> i32;
#[rustfmt::skip]
type ScratchSize = unsafe extern "C" fn(
    i32, i32, i32, usize, usize, usize,
    usize, usize, usize, usize, usize, usize,
    *mut Handle, *mut usize,
) -> i32;

/// `cl_float2` and `cl_double2`, as they are passed by value.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
struct ComplexSingle([f32; 2]);

#[derive(Clone, Copy)]
#[repr(C, align(16))]
struct ComplexDouble([f64; 2]);

/// Enqueues a product of these sizes, which are the fixture's or zero, on one of its copies, and returns CLBlast's status.
pub(super) type Call = Box<dyn Fn([u32; 3], usize) -> i32>;

/// The parameters must be set before, as the scratch's size depends on them.
pub(super) fn bind(library: Shared, queue: &Queue, fixture: &Fixture) -> Result<Call, Failure> {
    let scalars = [fixture.case.alpha, fixture.case.beta];
    let binder = Binder { library, queue, fixture };
    match fixture.case.problem.precision {
        Precision::H => binder.bind(scalars.map(|[real, _]| half::f16::from_f64(real).to_bits())),
        Precision::S => binder.bind(scalars.map(|[real, _]| real as f32)),
        Precision::D => binder.bind(scalars.map(|[real, _]| real)),
        Precision::C => binder.bind(scalars.map(|parts| ComplexSingle(parts.map(|part| part as f32)))),
        Precision::Z => binder.bind(scalars.map(ComplexDouble)),
        _ => Err(does_not_fit("CLBlast has only h, s, d, c and z")),
    }
}

struct Binder<'a> {
    library: Shared,
    queue: &'a Queue,
    fixture: &'a Fixture,
}

impl Binder<'_> {
    /// An operand's buffer and offset. CLBlast copies any matrix that has an offset, so the guard in front of a timed
    /// one is hidden from it.
    fn matrix(&self, operand: Operand) -> Result<(Buffer, usize), Failure> {
        let (buffer, placement) = (&self.fixture.buffers[operand], &self.fixture.case.placements[operand]);
        if placement.offset_bytes() != GUARD_BYTES {
            return Ok((buffer.clone(), placement.offset as usize));
        }
        Ok((buffer.tail(GUARD_BYTES).map_err(failure)?, 0))
    }

    /// A, B and C of each copy. All but the first get buffers of their own, as they too must have no offset.
    fn copies(&self) -> Result<Vec<PerOperand<(Buffer, usize)>>, Failure> {
        let Fixture { case, copies, .. } = self.fixture;
        let mut all = vec![PerOperand::try_from_fn(|operand| self.matrix(operand))?];
        let initial = LazyCell::new(|| PerOperand::from_fn(|operand| case.initial(operand)));
        for _ in 1..copies.count {
            let upload = |operand| self.queue.upload(copies.matrices(operand, &initial[operand])).map_err(failure);
            all.push(PerOperand::try_from_fn(upload)?.map(|buffer| (buffer, 0)));
        }
        Ok(all)
    }

    #[rustfmt::skip]
    fn bind<S: Copy + 'static>(&self, [alpha, beta]: [S; 2]) -> Result<Call, Failure> {
        let (case, queue) = (&self.fixture.case, self.queue.clone());
        let letter = case.problem.precision.as_str().to_uppercase();
        // SAFETY: these are the signatures in clblast_c.h.
        let (gemm, scratch_size): (Gemm<S>, ScratchSize) = unsafe {(
            self.library.function(&format!("CLBlast{letter}gemmWithTempBuffer"))?,
            self.library.function(&format!("CLBlast{letter}GemmTempBufferSize"))?,
        )};
        let copies = self.copies()?;
        let PerOperand { a: offset_a, b: offset_b, c: offset_c } = copies[0].each_ref().map(|(_, offset)| *offset);
        let [m, n, k] = case.call.size.map(|size| size as usize);
        let PerOperand { a: lda, b: ldb, c: ldc } = case.call.leading.map(|leading| leading as usize);
        let [trans_a, trans_b] = [case.problem.trans.a, case.problem.trans.b].map(cblas_transpose);
        if case.call.batch > 1 {
            // SAFETY: that is the signature in clblast_c.h.
            let gemm: StridedGemm<S> = unsafe { self.library.function(&format!("CLBlast{letter}gemmStridedBatched")) }?;
            let ([stride_a, stride_b, stride_c], batch) = (Operand::ALL.map(|operand| case.call.stride(operand) as usize), case.call.batch);
            return Ok(Box::new(move |size, copy| {
                let PerOperand { a, b, c } = copies[copy].each_ref().map(|(buffer, _)| buffer);
                let [m, n, k] = size.map(|size| size as usize);
                // SAFETY: the fixture's buffers hold its call, and belong to the queue's context.
                unsafe {
                    gemm(
                        COLUMN_MAJOR, trans_a, trans_b, m, n, k,
                        alpha, a.raw(), offset_a, lda, stride_a, b.raw(), offset_b, ldb, stride_b,
                        beta, c.raw(), offset_c, ldc, stride_c,
                        batch as usize, &mut queue.raw(), ptr::null_mut(),
                    )
                }
            }));
        }

        let mut bytes = 0;
        // SAFETY: it only reads the queue, and writes the size.
        check(unsafe {
            scratch_size(
                COLUMN_MAJOR, trans_a, trans_b, m, n, k,
                offset_a, lda, offset_b, ldb, offset_c, ldc,
                &mut queue.raw(), &mut bytes,
            )
        })?;
        let scratch = queue.allocate(bytes.max(GUARD_BYTES)).map_err(failure)?;
        Ok(Box::new(move |size, copy| {
            let PerOperand { a, b, c } = copies[copy].each_ref().map(|(buffer, _)| buffer);
            let [m, n, k] = size.map(|size| size as usize);
            // SAFETY: the fixture's buffers hold its call, and belong to the queue's context.
            unsafe {
                gemm(
                    COLUMN_MAJOR, trans_a, trans_b, m, n, k,
                    alpha, a.raw(), offset_a, lda, b.raw(), offset_b, ldb,
                    beta, c.raw(), offset_c, ldc,
                    &mut queue.raw(), ptr::null_mut(), scratch.raw(),
                )
            }
        }))
    }
}

/// The scratch that CLBlast would want for one element in single precision, which its parameters decide.
#[rustfmt::skip]
pub(super) fn scratch_for_one_element(library: Shared, queue: &Queue) -> Result<usize, Failure> {
    let (plain, mut bytes) = (cblas_transpose(Transpose::N), 0);
    // SAFETY: that is the signature in clblast_c.h. It only reads the queue, and writes the size.
    check(unsafe {
        library.function::<ScratchSize>("CLBlastSGemmTempBufferSize")?(
            COLUMN_MAJOR, plain, plain, 1, 1, 1,
            0, 1, 0, 1, 0, 1,
            &mut queue.raw(), &mut bytes,
        )
    })?;
    Ok(bytes)
}

pub(super) fn check(status: i32) -> Result<(), Failure> {
    match status {
        0 => Ok(()),
        NO_HALF_PRECISION => {
            Err(does_not_fit("CLBlast needs cl_khr_fp16 for half precision, and this driver lacks it"))
        }
        BUILD_FAILURE => Err(Failure::new(FailureKind::BuildFailed, "the compiler refused CLBlast's kernels")),
        status => Err(Failure::new(FailureKind::LaunchFailed, format!("CLBlast answered status {status}"))),
    }
}
