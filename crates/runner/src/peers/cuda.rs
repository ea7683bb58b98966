//! What cuBLAS and cuBLASLt share: CUDA's driver, and a fixture's matrices in its memory.

use std::{ffi::c_void, ptr};

use gemmcrowd_core::{DeviceRecord, Failure, FailureKind, PerOperand, Precision};
use gemmcrowd_engine::cl::Queue;

use super::shared::Shared;
use crate::{case::Case, copies::Copies, device_ids, failures::does_not_fit, fixture::Fixture};

pub(super) type Handle = *mut c_void;
pub(super) type Address = u64;
pub(super) type Scalar = *const c_void;

/// Calls a function of CUDA's or cuBLAS's, whose signature the argument types spell out.
macro_rules! call {
    ($library:expr, $name:literal $(, $argument:expr => $kind:ty)*) => {
        $library.function::<unsafe extern "C" fn($($kind),*) -> i32>($name).and_then(|function| $crate::peers::cuda::succeeded($name, function($($argument),*)))
    };
}

pub(super) use call;

pub(super) fn succeeded(name: &str, status: i32) -> Result<(), Failure> {
    if status == 0 {
        Ok(())
    } else {
        Err(Failure::new(FailureKind::LaunchFailed, format!("{name} answered status {status}")))
    }
}

/// Loads the newest release of `cublas` or `cublasLt` that runs on the device.
pub(super) fn open(title: &str, stem: &str, device: &DeviceRecord) -> Result<Shared, Failure> {
    let names = file_names(stem, device.compute_capability());
    Shared::open(title, &names.iter().map(String::as_str).collect::<Vec<_>>())
}

/// The releases that run on a chip, the newest first. Release 13 has dropped Maxwell to Volta, and 12 Kepler.
fn file_names(stem: &str, capability: Option<(u32, u32)>) -> Vec<String> {
    const OLDEST_CHIPS: [(u32, (u32, u32)); 3] = [(13, (7, 5)), (12, (5, 0)), (11, (0, 0))];
    let releases = OLDEST_CHIPS.into_iter().filter(|(_, oldest)| capability.is_none_or(|chip| chip >= *oldest));
    let numbered = releases.flat_map(|(major, _)| [format!("lib{stem}.so.{major}"), format!("{stem}64_{major}.dll")]);
    numbered.chain([format!("lib{stem}.so"), format!("{stem}.dll")]).collect()
}

/// `cublasGetVersion` packs the three parts into one number, in a way that changed within release 11.
pub(super) fn version(get_property: unsafe extern "C" fn(i32, *mut i32) -> i32) -> Result<String, Failure> {
    let mut parts = [0; 3];
    for (property, part) in (0..).zip(&mut parts) {
        // SAFETY: it writes one integer.
        succeeded("asking for the version", unsafe { get_property(property, part) })?;
    }
    Ok(parts.map(|part| part.to_string()).join("."))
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

/// A precision in CUDA's terms. TF32 and sums in half precision are not among them.
#[derive(Clone, Copy)]
pub(super) struct Types {
    /// The `cudaDataType_t` of the matrices.
    pub element: i32,
    /// The `cudaDataType_t` of alpha and beta.
    pub scale: i32,
    /// A `cublasComputeType_t`.
    pub compute: i32,
    pub one: Scalar,
    pub zero: Scalar,
}

impl Types {
    pub(super) fn of(precision: Precision) -> Result<Self, Failure> {
        const COMPUTE_32F: i32 = 68;
        const COMPUTE_64F: i32 = 70;
        #[repr(C, align(16))]
        struct Complex<T>([T; 2]);
        static SINGLE_ONE: Complex<f32> = Complex([1.0, 0.0]);
        static DOUBLE_ONE: Complex<f64> = Complex([1.0, 0.0]);
        static ZERO: Complex<f64> = Complex([0.0; 2]);
        let (element, scale) = match precision {
            Precision::S => (0, 0),
            Precision::D => (1, 1),
            Precision::H => (2, 0),
            Precision::C => (4, 4),
            Precision::Z => (5, 5),
            Precision::B => (14, 0),
            _ => return Err(does_not_fit("cuBLAS needs A and B of one type")),
        };
        let (compute, one) = match precision.is_double() {
            true => (COMPUTE_64F, DOUBLE_ONE.0.as_ptr().cast()),
            false => (COMPUTE_32F, SINGLE_ONE.0.as_ptr().cast()),
        };
        Ok(Self { element, scale, compute, one, zero: ZERO.0.as_ptr().cast() })
    }
}

/// Device memory, which is freed with it.
pub(super) struct Allocation {
    cuda: Shared,
    pub address: Address,
}

impl Allocation {
    fn new(cuda: Shared, bytes: usize) -> Result<Self, Failure> {
        let mut address = 0;
        // SAFETY: that is the signature in cuda.h.
        unsafe { call!(cuda, "cuMemAlloc_v2", &mut address => *mut Address, bytes => usize) }?;
        Ok(Self { cuda, address })
    }

    fn write(&self, bytes: &[u8]) -> Result<(), Failure> {
        // SAFETY: that is the signature in cuda.h, and the driver refuses a copy that ends past an allocation.
        unsafe {
            call!(self.cuda, "cuMemcpyHtoD_v2", self.address => Address, bytes.as_ptr() => *const u8, bytes.len() => usize)
        }
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: it is ours, and nothing uses it afterwards.
        let _ = unsafe { call!(self.cuda, "cuMemFree_v2", self.address => Address) };
    }
}

/// The same data as the fixture's, with as many copies.
pub(super) struct Matrices {
    cuda: Shared,
    buffers: PerOperand<Allocation>,
    copies: Copies,
}

impl Matrices {
    /// It also makes the queue's card the current one.
    pub(super) fn upload(queue: &Queue, Fixture { case, copies, .. }: &Fixture) -> Result<Self, Failure> {
        let cuda = Shared::open("NVIDIA's driver", &["libcuda.so.1", "nvcuda.dll"])?;
        select_card(cuda, device_ids::uuid_even_if_unlisted(queue.device))?;
        let buffers = PerOperand::try_from_fn(|operand| {
            let bytes = copies.buffer(case, operand);
            Allocation::new(cuda, bytes.len()).and_then(|buffer| buffer.write(&bytes).map(|()| buffer))
        })?;
        let mut matrices = Self { cuda, buffers, copies: copies.clone() };
        matrices.copies.rewind();
        Ok(matrices)
    }

    pub(super) fn workspace(&self, bytes: usize) -> Result<Allocation, Failure> {
        Allocation::new(self.cuda, bytes)
    }

    /// Restores C, and gives the next call the copy that [`Self::check`] looks at.
    pub(super) fn reset(&mut self, case: &Case) -> Result<(), Failure> {
        self.copies.rewind();
        self.buffers.c.write(&case.initial_c())
    }

    /// A, B and C for the next call.
    pub(super) fn take(&mut self) -> PerOperand<Address> {
        let copy = self.copies.take();
        let offsets = self.copies.offsets_bytes(copy);
        PerOperand::from_fn(|operand| self.buffers[operand].address + offsets[operand] as Address)
    }

    pub(super) fn wait(&self) -> Result<(), Failure> {
        // SAFETY: it takes no arguments.
        unsafe { call!(self.cuda, "cuCtxSynchronize") }
    }

    pub(super) fn check(&self, case: &Case) -> Result<f64, Failure> {
        let (mut c, from) = (case.placements.c.poisoned(), self.buffers.c.address);
        // SAFETY: C's allocation begins with the case's whole buffer.
        unsafe { call!(self.cuda, "cuMemcpyDtoH_v2", c.as_mut_ptr() => *mut u8, from => Address, c.len() => usize) }?;
        case.check(&c)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_card_that_a_release_has_dropped_gets_the_one_before() {
        let first = [(9, 0), (7, 5), (7, 0), (3, 5)].map(|chip| file_names("cublas", Some(chip)).remove(0));
        assert_eq!(first, ["libcublas.so.13", "libcublas.so.13", "libcublas.so.12", "libcublas.so.11"]);
    }
}
