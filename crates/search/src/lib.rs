//! What to try next, and which hints to hand out. Internal: it changes without notice.
//!
//! Nothing here touches a device, the network, a clock or a disk. `docs/search.md` explains the method.

mod explorer;
mod gp;
mod hearsay;
mod hints;
mod search;
mod simulate;
mod surrogate;
mod sweep;
mod terrain;
mod trials;

pub use hints::{HintSource, choose_hints};
pub use search::Search;
pub use simulate::{Budget, Recorded, Recording, Report, Run, Simulation, simulate};

/// One value for each parameter of a space.
type Point = Vec<u32>;

/// At most `count` of `ranked`: its head, and a share `spread` taken evenly from the rest.
///
/// The head says where the best lies, and the rest where not to look.
fn head_and_spread<T>(ranked: Vec<T>, count: usize, spread: f64) -> Vec<T> {
    if ranked.len() <= count {
        return ranked;
    }
    let picks = (count as f64 * spread) as usize;
    let head = count - picks;
    let rest = ranked.len() - head;
    let is_kept = |rank: usize| rank < head || (rank - head + 1) * picks / rest > (rank - head) * picks / rest;
    ranked.into_iter().enumerate().filter(|(rank, _)| is_kept(*rank)).map(|(_, item)| item).collect()
}
