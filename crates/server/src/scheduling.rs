//! What a volunteer should tune next, and what the crowd can tell their search.

pub(crate) mod advice;
pub(crate) mod assignment;
