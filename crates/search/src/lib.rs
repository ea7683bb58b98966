//! What to try next, and which hints to hand out. Internal: it changes without notice.
//!
//! Nothing here touches a device, the network, a clock or a disk. `docs/researcher/search.md` explains the method.

mod geometry;
mod gp;
mod hint_prior;
mod hints;
mod region_search;
mod search;
mod simulate;
mod surrogate;
mod trials;
mod walk;

pub use hints::{HintSource, choose_hints};
pub use search::Search;
pub use simulate::{Budget, Recorded, Recording, Report, Run, Simulation, simulate};

/// One value for each parameter of a space.
type Point = Vec<u32>;

/// At most `count` of `ranked`: its top, and a share `spread` taken evenly from the rest.
///
/// The top says where the best lies, and the rest where not to look.
fn top_and_spread<T>(ranked: Vec<T>, count: usize, spread: f64) -> Vec<T> {
    if ranked.len() <= count {
        return ranked;
    }
    let from_rest = (count as f64 * spread) as usize;
    let mut kept = ranked;
    let rest = kept.split_off(count - from_rest);
    let rest_count = rest.len();
    let due_after = |seen: usize| seen * from_rest / rest_count;
    for (index, item) in rest.into_iter().enumerate() {
        if due_after(index + 1) > due_after(index) {
            kept.push(item);
        }
    }
    kept
}
