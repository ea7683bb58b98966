//! CBLAS's numbers, which CLBlast shares.

use gemmcrowd_core::Transpose;

pub(super) const COLUMN_MAJOR: i32 = 102;

pub(super) fn cblas_transpose(transpose: Transpose) -> i32 {
    match transpose {
        Transpose::N => 111,
        Transpose::T => 112,
        Transpose::C => 113,
    }
}
