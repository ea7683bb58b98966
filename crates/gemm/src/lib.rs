//! Matrix multiplication on any OpenCL device, with the kernels that `gemmcrowd tune` found for it.
//!
//! ```
//! use gemmcrowd_gemm::{Gemm, Layout, Matrix, ocl};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let home = tempfile::tempdir()?;
//! # unsafe { std::env::set_var("GEMMCROWD_HOME", home.path()) };
//! let context = ocl::Context::builder().build()?;
//! let queue = ocl::Queue::new(&context, context.devices()[0], None)?;
//! let buffer = |data: &[f32]| ocl::Buffer::builder().queue(queue.clone()).len(data.len()).copy_host_slice(data).build();
//! let (a, b, c) = (buffer(&[1., 2., 3., 4., 5., 6.])?, buffer(&[1., 0., 2.])?, buffer(&[0., 0.])?);
//!
//! // C (2 x 1) = 1 A (2 x 3) B (3 x 1) + 0 C
//! let mut gemm = Gemm::new(&queue)?;
//! gemm.enqueue(Layout::RowMajor, [2, 1, 3], 1.0, Matrix::new(&a, 3), Matrix::new(&b, 1), 0.0, Matrix::new(&c, 1))?;
//!
//! let mut product = [0.0; 2];
//! c.read(&mut product[..]).enq()?;
//! assert_eq!(product, [7.0, 16.0]);
//! # Ok(())
//! # }
//! ```
#![warn(missing_docs)]

mod element;
mod gemm;
mod matrix;
mod product;

pub use element::{Bfloat16, Element, WeightType};
pub use gemm::{Gemm, Timing};
pub use gemmcrowd_engine::{Activation, BiasAxis, Description, Error, KernelSource, Layout};
pub use matrix::Matrix;
/// The version of `ocl` whose queues and buffers this library takes.
pub use ocl;
pub use product::{Operand, Product};
