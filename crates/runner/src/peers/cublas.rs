//! cuBLAS on the same card, with its own copy of the same data. TF32 and sums in half precision are off.

use std::ptr;

use gemmcrowd_core::{DeviceRecord, Failure, Operand, PerOperand};
use gemmcrowd_engine::cl::Queue;

use super::{
    cuda::{self, Address, Handle, Matrices, Scalar, Types, call, succeeded},
    library::Library,
    shared::Shared,
};
use crate::fixture::Fixture;

/// `CUBLAS_DEFAULT_MATH`, which has no TF32, with `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`.
const EXACT_MATH: i32 = 16;
const DEFAULT_ALGORITHM: i32 = -1;

#[rustfmt::skip]
type GemmEx = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32,
    Scalar, Address, i32, i32, Address, i32, i32,
    Scalar, Address, i32, i32,
    i32, i32,
) -> i32;
#[rustfmt::skip]
type GemmStridedBatchedEx = unsafe extern "C" fn(
    Handle, i32, i32, i32, i32, i32,
    Scalar, Address, i32, i32, i64, Address, i32, i32, i64,
    Scalar, Address, i32, i32, i64,
    i32, i32, i32,
) -> i32;

pub(super) struct Cublas {
    cublas: Shared,
    gemm: GemmEx,
    batched: GemmStridedBatchedEx,
    handle: Handle,
    matrices: Matrices,
    version: String,
}

impl Cublas {
    pub(super) fn open(device: &DeviceRecord, queue: &Queue, fixture: &Fixture) -> Result<Self, Failure> {
        let cublas = cuda::open("cuBLAS", "cublas", device)?;
        let matrices = Matrices::upload(queue, fixture)?;
        // SAFETY: the signatures are those of cublas_api.h.
        unsafe {
            let mut this = Self {
                cublas,
                gemm: cublas.function("cublasGemmEx")?,
                batched: cublas.function("cublasGemmStridedBatchedEx")?,
                handle: ptr::null_mut(),
                matrices,
                version: cuda::version(cublas.function("cublasGetProperty")?)?,
            };
            call!(cublas, "cublasCreate_v2", &mut this.handle => *mut Handle)?;
            call!(cublas, "cublasSetMathMode", this.handle => Handle, EXACT_MATH => i32)?;
            Ok(this)
        }
    }
}

impl Library for Cublas {
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        let case = &fixture.case;
        let Types { element: kind, compute, one, zero, .. } = Types::of(case.problem.precision)?;
        let [m, n, k] = case.call.size.map(|size| size as i32);
        let PerOperand { a: lda, b: ldb, c: ldc } = case.call.leading.map(|leading| leading as i32);
        // cublasOperation_t counts n, t, c from 0, as we do.
        let (trans_a, trans_b) = (case.problem.trans.a as i32, case.problem.trans.b as i32);
        let [stride_a, stride_b, stride_c] = Operand::ALL.map(|operand| case.call.stride(operand).into());
        for _ in 0..calls {
            let PerOperand { a, b, c } = self.matrices.take();
            // SAFETY: the buffers were laid out for this call, and the scalars are read before each call returns.
            #[rustfmt::skip]
            let status = unsafe {
                match case.call.batch {
                    1 => (self.gemm)(
                        self.handle, trans_a, trans_b, m, n, k,
                        one, a, kind, lda, b, kind, ldb, zero, c, kind, ldc,
                        compute, DEFAULT_ALGORITHM,
                    ),
                    batch => (self.batched)(
                        self.handle, trans_a, trans_b, m, n, k,
                        one, a, kind, lda, stride_a, b, kind, ldb, stride_b, zero, c, kind, ldc, stride_c,
                        batch as i32, compute, DEFAULT_ALGORITHM,
                    ),
                }
            };
            succeeded("cuBLAS's GEMM", status)?;
        }
        self.matrices.wait()
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        self.matrices.check(&fixture.case)
    }

    fn version(&self) -> Option<String> {
        Some(format!("cuBLAS {}", self.version))
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: it is ours, and nothing uses it afterwards. Destroying what was never created only fails.
        let _ = unsafe { call!(self.cublas, "cublasDestroy_v2", self.handle => Handle) };
    }
}
