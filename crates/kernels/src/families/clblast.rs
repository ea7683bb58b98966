//! `clblast`: the parameters of CLBlast's own kernels, which are set through the installed library.
//!
//! Its three ways to multiply share few constraints, so each is a space of its own under the one name.
#![expect(non_snake_case, reason = "people know these parameters by CLBlast's names")]

use gemmcrowd_core::{CLBLAST, Operand, Precision};

use crate::{
    families::kernel::{Kernel, Rule, parameters, require},
    target::{Class, Target},
};

const BLOCKS: [u32; 6] = [4, 8, 16, 32, 64, 128];
const GROUPS: [u32; 6] = [1, 2, 4, 8, 16, 32];
const VECTORS: [u32; 4] = [1, 2, 4, 8];

parameters! {
    /// Xgemm with GEMMK=0, which can stage A and B in local memory.
    Staged {
        GEMMK: [0], KREG: [1], KWG: [8, 16, 32, 64], KWI: [1, 2, 4, 8],
        MDIMA: GROUPS, MDIMC: GROUPS, MWG: BLOCKS, NDIMB: GROUPS, NDIMC: GROUPS, NWG: BLOCKS,
        SA: [0, 1], SB: [0, 1], STRM: [0, 1], STRN: [0, 1], VWM: VECTORS, VWN: VECTORS,
    }
}

parameters! {
    /// Xgemm with GEMMK=1, which tiles in registers alone.
    Registers {
        GEMMK: [1], KREG: [1, 2, 4, 8, 16], KWG: [1], KWI: [1],
        MDIMA: GROUPS, MDIMC: GROUPS, MWG: BLOCKS, NDIMB: GROUPS, NDIMC: GROUPS, NWG: BLOCKS,
        SA: [0], SB: [0], STRM: [0], STRN: [0], VWM: VECTORS, VWN: VECTORS,
    }
}

parameters! {
    /// XgemmDirect, which needs no padded copies.
    Direct {
        KWID: [1, 2, 4, 8, 16], MDIMAD: GROUPS, MDIMCD: GROUPS, NDIMBD: GROUPS, NDIMCD: GROUPS,
        PADA: [0, 1], PADB: [0, 1], VWMD: VECTORS, VWND: VECTORS, WGD: [8, 16, 32, 64, 128],
    }
}

/// What the three have in common, as [along m, along n].
#[derive(Clone, Copy)]
struct Tiling {
    block: [u32; 2],
    group: [u32; 2],
    /// The group's width while it loads A and B.
    loading: [u32; 2],
    vector: [u32; 2],
    local_elements: u32,
}

impl Tiling {
    fn items(&self) -> u32 {
        self.group[0] * self.group[1]
    }

    fn outputs(&self) -> u32 {
        self.block[0] * self.block[1] / self.items()
    }

    fn check(&self) -> Rule {
        let divides =
            |widths: [u32; 2]| (0..2).all(|side| self.block[side].is_multiple_of(widths[side] * self.vector[side]));
        require(divides(self.group) && divides(self.loading), "each ?DIM? times its vector width must divide the block")
    }

    fn check_loading(&self, depth: u32) -> Rule {
        let loads = |width: &u32| self.items().is_multiple_of(*width) && depth.is_multiple_of(self.items() / width);
        require(
            self.loading.iter().all(loads),
            "the work-group, reshaped to load A and B, must divide the block's depth",
        )
    }

    fn fits(&self, target: &Target) -> Rule {
        require(target.problem.precision.is_blas(), "CLBlast has only h, s, d, c and z")?;
        let lacks_halves = target.problem.precision == Precision::H && target.has_half_arithmetic == Some(false);
        require(!lacks_halves, "CLBlast cannot run half precision: it needs cl_khr_fp16, which the driver lacks")?;
        require(self.items() <= target.max_group, "the work-group is too large")?;
        let bytes = u64::from(self.local_elements * target.problem.precision.unit_bytes(Operand::A));
        require(bytes <= target.local_memory, "it needs too much local memory")
    }

    fn is_promising(&self, target: &Target) -> bool {
        let fills_a_warp = target.class == Class::Cpu || self.items() >= target.warp_size.min(target.max_group);
        let longest = target.problem.m.max(target.problem.n).next_power_of_two().max(8);
        fills_a_warp
            && self.items() <= 512
            && target.registers(self.outputs()) <= target.accumulator_registers()
            && self.block.iter().all(|&block| block <= longest)
    }

    fn traits(&self) -> Vec<f64> {
        let [rows, columns] = [0, 1].map(|side| self.block[side] / self.group[side]);
        [self.items(), self.outputs(), rows, columns, self.block[0] * self.block[1], self.local_elements.max(1)]
            .map(f64::from)
            .to_vec()
    }
}

/// A square block of C with a square work-group, each by its side.
struct Square {
    block: u32,
    group: u32,
    vector: u32,
}

/// From those that need a large problem to those that fit anything.
fn squares(target: &Target) -> impl Iterator<Item = Square> {
    let widest = if target.class == Class::Cpu { 8 } else { target.widest_load() };
    let squares = [
        Square { block: 64, group: 16, vector: 4 },
        Square { block: 128, group: 16, vector: 8 },
        Square { block: 64, group: 8, vector: 8 },
        Square { block: 32, group: 8, vector: 4 },
        Square { block: 16, group: 8, vector: 2 },
        Square { block: 8, group: 4, vector: 2 },
        Square { block: 4, group: 1, vector: 4 },
    ];
    squares.into_iter().map(move |square| Square { vector: square.vector.min(widest), ..square })
}

/// The parts of [`Kernel`] that follow from a point's tiling.
macro_rules! by_tiling {
    () => {
        const NAME: &str = CLBLAST;
        const REVISION: u32 = 1;

        fn suits(_: &Target) -> bool {
            false
        }

        fn keeps_value(_: &str, _: u32, _: &Target) -> bool {
            true
        }

        fn traits(&self, _: &Target) -> Vec<f64> {
            self.tiling().traits()
        }
    };
}

impl Staged {
    fn tiling(&self) -> Tiling {
        Tiling {
            block: [self.MWG, self.NWG],
            group: [self.MDIMC, self.NDIMC],
            loading: [self.MDIMA, self.NDIMB],
            vector: [self.VWM, self.VWN],
            local_elements: (self.SA * self.MWG + self.SB * self.NWG) * self.KWG,
        }
    }
}

impl Kernel for Staged {
    by_tiling!();

    fn check(&self, _: Precision) -> Rule {
        self.tiling().check()?;
        self.tiling().check_loading(self.KWG)
    }

    fn fits(&self, target: &Target) -> Rule {
        self.tiling().fits(target)
    }

    fn is_promising(&self, target: &Target) -> bool {
        // MDIMA and NDIMB have no effect on an operand that is not staged, so only one value of each is searched.
        let is_canonical = (self.SA == 1 || self.MDIMA == self.MDIMC) && (self.SB == 1 || self.NDIMB == self.NDIMC);
        is_canonical && self.tiling().is_promising(target)
    }

    #[rustfmt::skip]
    fn guesses(target: &Target) -> Vec<Self> {
        let staged = u32::from(matches!(target.class, Class::Large | Class::Compact));
        let guess = |Square { block, group, vector }| Self {
            GEMMK: 0, KREG: 1, KWG: 16, KWI: 2, MDIMA: group, MDIMC: group, MWG: block, NDIMB: group, NDIMC: group,
            NWG: block, SA: staged, SB: staged, STRM: staged, STRN: staged, VWM: vector, VWN: vector,
        };
        squares(target).map(guess).collect()
    }
}

impl Registers {
    fn tiling(&self) -> Tiling {
        Tiling {
            block: [self.MWG, self.NWG],
            group: [self.MDIMC, self.NDIMC],
            loading: [self.MDIMA, self.NDIMB],
            vector: [self.VWM, self.VWN],
            local_elements: 0,
        }
    }
}

impl Kernel for Registers {
    by_tiling!();

    fn check(&self, _: Precision) -> Rule {
        require(
            (self.MDIMA, self.NDIMB) == (self.MDIMC, self.NDIMC),
            "with GEMMK=1, MDIMA is MDIMC and NDIMB is NDIMC",
        )?;
        require(self.KREG.is_multiple_of(self.VWN), "with GEMMK=1, VWN must divide KREG")?;
        self.tiling().check()
    }

    fn fits(&self, target: &Target) -> Rule {
        require(self.MWG == self.NWG, "with GEMMK=1, only a square block is safe on sizes that it does not divide")?;
        self.tiling().fits(target)
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.tiling().is_promising(target)
    }

    #[rustfmt::skip]
    fn guesses(target: &Target) -> Vec<Self> {
        let guess = |Square { block, group, vector }| Self {
            GEMMK: 1, KREG: vector, KWG: 1, KWI: 1, MDIMA: group, MDIMC: group, MWG: block, NDIMB: group, NDIMC: group,
            NWG: block, SA: 0, SB: 0, STRM: 0, STRN: 0, VWM: vector, VWN: vector,
        };
        squares(target).map(guess).step_by(2).collect()
    }
}

impl Direct {
    fn tiling(&self) -> Tiling {
        Tiling {
            block: [self.WGD; 2],
            group: [self.MDIMCD, self.NDIMCD],
            loading: [self.MDIMAD, self.NDIMBD],
            vector: [self.VWMD, self.VWND],
            local_elements: self.WGD * (2 * self.WGD + self.PADA + self.PADB),
        }
    }
}

impl Kernel for Direct {
    by_tiling!();

    fn check(&self, _: Precision) -> Rule {
        require(self.WGD.is_multiple_of(self.KWID), "KWID must divide WGD")?;
        self.tiling().check()?;
        self.tiling().check_loading(self.WGD)
    }

    fn fits(&self, target: &Target) -> Rule {
        self.tiling().fits(target)
    }

    fn is_promising(&self, target: &Target) -> bool {
        self.tiling().is_promising(target)
    }

    #[rustfmt::skip]
    fn guesses(target: &Target) -> Vec<Self> {
        let guess = |Square { block, group, vector }| Self {
            KWID: 2, MDIMAD: group, MDIMCD: group, NDIMBD: group, NDIMCD: group,
            PADA: 1, PADB: 1, VWMD: vector, VWND: vector, WGD: block,
        };
        squares(target).filter(|square| square.block <= 32).map(guess).collect()
    }
}
