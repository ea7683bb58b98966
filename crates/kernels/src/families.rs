//! The list of families, and finding one by its name.

mod blocked;
mod clblast;
mod dequant;
mod dot;
pub(crate) mod family;
mod kernel;
mod matrix_units;
pub(crate) mod method;
mod micro_kernel;
mod packed;
mod simple;
mod skinny;
mod subgroup;
mod tensor;
mod tiled;
pub(crate) mod validation;

use gemmcrowd_core::{Invalid, Origin, invalid};

use self::family::Family;
pub(crate) use self::simple::last_resort;

impl Family {
    /// The built-in families.
    pub const ALL: &[Self] = &[
        Self::built_in::<tensor::Tensor>(),
        Self::built_in::<packed::Packed>(),
        Self::built_in::<tiled::Tiled>(),
        Self::built_in::<blocked::Blocked>(),
        Self::built_in::<dot::Dot>(),
        Self::built_in::<skinny::Skinny>(),
        Self::built_in::<dequant::Dequant>(),
        Self::built_in::<subgroup::Subgroup>(),
        Self::built_in::<matrix_units::Wmma>(),
        Self::built_in::<matrix_units::Xmx>(),
        Self::built_in::<simple::Simple>(),
    ];

    const CLBLAST: &[Self] =
        &[Self::of::<clblast::Staged>(), Self::of::<clblast::Registers>(), Self::of::<clblast::Direct>()];

    /// The built-in families whose source is plain OpenCL C 1.2.
    pub fn portable() -> impl Iterator<Item = &'static Self> {
        Self::ALL.iter().filter(|family| family.is_portable)
    }

    /// Every space of this release. One name can have several.
    pub fn spaces() -> impl DoubleEndedIterator<Item = &'static Self> {
        Self::ALL.iter().chain(Self::CLBLAST)
    }

    pub(crate) fn spaces_named(name: &str) -> impl Iterator<Item = &'static Self> {
        Self::spaces().filter(move |family| family.name == name)
    }

    pub fn names() -> Vec<&'static str> {
        let mut names: Vec<_> = Self::spaces().map(|family| family.name).collect();
        names.dedup();
        names
    }

    /// The first space of that name.
    pub fn named(name: &str) -> Result<&'static Self, Invalid> {
        let missing = || invalid!("there is no family {name:?} in this release, only {}", Self::names().join(", "));
        Self::spaces_named(name).next().ok_or_else(missing)
    }

    /// A family's name as people type it. That of a researcher's own kernel is taken on trust.
    pub fn parse_name(text: &str) -> Result<String, Invalid> {
        let name = text.trim().to_lowercase();
        if Origin::of(&name) != Origin::Own {
            Self::named(&name)?;
        }
        Ok(name)
    }
}

pub const HALF_SUMS: &str =
    "CLBlast sums half precision in half, so it is less exact than our kernels, which sum in single.";
