//! cuBLAS on the same card, with its own copy of the same data. TF32 and sums in half precision are off.

use std::{ffi::c_void, ptr};

use gemmcrowd_core::{DeviceRecord, Failure, FailureKind, Precision};
use gemmcrowd_engine::cl::Queue;

use super::{library::Library, shared::Shared};
use crate::{device_ids, failures::does_not_fit, fixture::Fixture};

type Handle = *mut c_void;
type Address = u64;
type Scalar = *const c_void;

/// `CUBLAS_DEFAULT_MATH`, which has no TF32, with `CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION`.
const EXACT_MATH: i32 = 16;
const DEFAULT_ALGORITHM: i32 = -1;

/// Calls a function of CUDA's or cuBLAS's, whose signature the argument types spell out.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr => $kind:ty)*) => {
        $library.function::<unsafe extern "C" fn($($kind),*) -> i32>($name).and_then(|function| succeeded($name, function($($argument),*)))
    };
}

fn succeeded(name: &str, status: i32) -> Result<(), Failure> {
    if status == 0 {
        Ok(())
    } else {
        Err(Failure::new(FailureKind::LaunchFailed, format!("{name} answered status {status}")))
    }
}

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
    cuda: Shared,
    cublas: Shared,
    gemm: GemmEx,
    batched: GemmStridedBatchedEx,
    handle: Handle,
    buffers: [Address; 3],
    /// Major, minor and patch.
    version: [i32; 3],
}

impl Cublas {
    pub(super) fn open(device: &DeviceRecord, queue: &Queue, fixture: &Fixture) -> Result<Self, Failure> {
        let cuda = Shared::open("NVIDIA's driver", &["libcuda.so.1", "nvcuda.dll"])?;
        let cublas = Shared::open("cuBLAS", &file_names(device.compute_capability()))?;
        select_card(cuda, device_ids::uuid(queue.device))?;

        let initial_c = fixture.case.initial_c();
        // SAFETY: the signatures are those of cuda.h and cublas_api.h, and each copy fits the memory just allocated.
        unsafe {
            let mut this = Self {
                cuda,
                cublas,
                gemm: cublas.function("cublasGemmEx")?,
                batched: cublas.function("cublasGemmStridedBatchedEx")?,
                handle: ptr::null_mut(),
                buffers: [0; 3],
                version: [0; 3],
            };
            call!(cublas, "cublasCreate_v2", &mut this.handle => *mut Handle)?;
            call!(cublas, "cublasSetMathMode", this.handle => Handle, EXACT_MATH => i32)?;
            // `cublasGetVersion` packs these into one number, in a way that changed within release 11.
            for (property, value) in (0..).zip(&mut this.version) {
                call!(cublas, "cublasGetProperty", property => i32, value => *mut i32)?;
            }
            for (buffer, bytes) in this.buffers.iter_mut().zip(fixture.case.inputs.iter().chain([&initial_c])) {
                call!(cuda, "cuMemAlloc_v2", buffer => *mut Address, bytes.len() => usize)?;
                call!(cuda, "cuMemcpyHtoD_v2", *buffer => Address, bytes.as_ptr() => *const u8, bytes.len() => usize)?;
            }
            Ok(this)
        }
    }
}

/// The releases that run on a chip, the newest first. cuBLAS 13 has dropped Maxwell to Volta, and 12 Kepler.
fn file_names(capability: Option<(u32, u32)>) -> Vec<&'static str> {
    const RELEASES: [((u32, u32), [&str; 2]); 4] = [
        ((7, 5), ["libcublas.so.13", "cublas64_13.dll"]),
        ((5, 0), ["libcublas.so.12", "cublas64_12.dll"]),
        ((0, 0), ["libcublas.so.11", "cublas64_11.dll"]),
        ((0, 0), ["libcublas.so", "cublas.dll"]),
    ];
    let runs = |oldest: (u32, u32)| capability.is_none_or(|capability| capability >= oldest);
    RELEASES.into_iter().filter(|(oldest, _)| runs(*oldest)).flat_map(|(_, names)| names).collect()
}

/// Makes the card with this id current, as CUDA and OpenCL number cards differently.
fn select_card(cuda: Shared, uuid: Option<Vec<u8>>) -> Result<(), Failure> {
    // SAFETY: the signatures are those of cuda.h, and each pointer is to a value of the size written.
    unsafe {
        let mut count = 0;
        call!(cuda, "cuInit", 0 => u32)?;
        call!(cuda, "cuDeviceGetCount", &mut count => *mut i32)?;
        for ordinal in 0..count {
            let (mut card, mut id, mut context) = (0, [0; 16], ptr::null_mut());
            call!(cuda, "cuDeviceGet", &mut card => *mut i32, ordinal => i32)?;
            call!(cuda, "cuDeviceGetUuid", id.as_mut_ptr() => *mut u8, card => i32)?;
            if uuid.as_deref() == Some(&id) {
                call!(cuda, "cuDevicePrimaryCtxRetain", &mut context => *mut Handle, card => i32)?;
                return call!(cuda, "cuCtxSetCurrent", context => Handle);
            }
        }
    }
    Err(does_not_fit("cuBLAS runs on NVIDIA cards only, and CUDA does not know this device"))
}

impl Library for Cublas {
    fn run(&mut self, fixture: &Fixture, calls: u32) -> Result<(), Failure> {
        const COMPUTE_32F: i32 = 68;
        const COMPUTE_64F: i32 = 70;
        let case = &fixture.case;
        let precision = case.problem.precision;
        // cudaDataType_t
        let kind = match precision {
            Precision::S => 0,
            Precision::D => 1,
            Precision::H => 2,
            Precision::C => 4,
            Precision::Z => 5,
        };
        #[repr(align(16))]
        struct Aligned<T>([T; 2]);
        let (single, double, zero) = (Aligned([1.0_f32, 0.0]), Aligned([1.0_f64, 0.0]), Aligned([0.0_f64; 2]));
        let (one, compute): (Scalar, _) = if precision.is_double() {
            (double.0.as_ptr().cast(), COMPUTE_64F)
        } else {
            (single.0.as_ptr().cast(), COMPUTE_32F)
        };
        let [[m, n, k], [lda, ldb, ldc]] =
            [case.call.size, case.call.leading].map(|values| values.map(|value| value as i32));
        let [a, b, c] =
            [0, 1, 2].map(|operand| self.buffers[operand] + case.placements[operand].offset_bytes() as Address);
        // cublasOperation_t counts n, t, c from 0, as we do.
        let (trans_a, trans_b) = (case.problem.trans.a as i32, case.problem.trans.b as i32);
        let [stride_a, stride_b, stride_c] = [0, 1, 2].map(|operand| case.call.stride(operand).into());
        let zero = zero.0.as_ptr().cast();
        for _ in 0..calls {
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
        // SAFETY: it takes no arguments.
        unsafe { call!(self.cuda, "cuCtxSynchronize") }
    }

    fn check(&mut self, fixture: &mut Fixture) -> Result<f64, Failure> {
        let mut c = fixture.case.placements[2].poisoned();
        // SAFETY: both sides are C's whole buffer.
        unsafe {
            call!(self.cuda, "cuMemcpyDtoH_v2", c.as_mut_ptr() => *mut u8, self.buffers[2] => Address, c.len() => usize)
        }?;
        fixture.case.check(&c)
    }

    fn version(&self) -> Option<String> {
        let [major, minor, patch] = self.version;
        Some(format!("cuBLAS {major}.{minor}.{patch}"))
    }
}

impl Drop for Cublas {
    fn drop(&mut self) {
        // SAFETY: these are ours, and nothing uses them afterwards. Freeing what was never allocated only fails.
        unsafe {
            for buffer in self.buffers {
                let _ = call!(self.cuda, "cuMemFree_v2", buffer => Address);
            }
            let _ = call!(self.cublas, "cublasDestroy_v2", self.handle => Handle);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_that_a_release_has_dropped_gets_the_one_before() {
        let first = [(9, 0), (7, 5), (7, 0), (3, 5)].map(|capability| file_names(Some(capability))[0]);
        assert_eq!(first, ["libcublas.so.13", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"]);
    }
}
