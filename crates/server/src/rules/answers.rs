//! Whether a final is what a campaign asked for.

use gemmcrowd_core::{Method, SearchExtent, Strategy, ranking::Final};

pub(crate) fn answers(held: &Final, method: &Method) -> bool {
    let has_finalist =
        held.finalists.iter().any(|finalist| finalist.time_ms.is_some() && method.allows(&finalist.config));
    // The default can be the best of what was asked for, but not merely because everything else failed.
    let default_will_do = method.allows(&held.control.config) && held.finalists.iter().all(|it| it.time_ms.is_some());
    let has_searched_enough = match held.control.search {
        Some(extent) => extent == SearchExtent::Exhausted,
        None => method.strategy != Strategy::Exhaustive,
    };
    (has_finalist || default_will_do) && has_searched_enough
}
