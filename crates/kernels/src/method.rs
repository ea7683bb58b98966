//! Checks the families, parameters and values that a method names.

use gemmcrowd_core::{Campaign, Invalid, Method};

use crate::{Family, Origin};

/// Checks that a method names only families, parameters and values that exist.
pub fn check_method(method: &Method) -> Result<(), Invalid> {
    method.validate()?;
    method.families.iter().chain(method.parameters.keys()).try_for_each(|name| Family::parse_name(name).map(drop))?;
    for (name, narrowed) in method.parameters.iter().filter(|(name, _)| Origin::of(name) != Origin::Own) {
        let first = Family::named(name)?;
        for (parameter, values) in narrowed {
            let has = |value: &u32| {
                Family::spaces()
                    .any(|family| family.name == name && family.space().narrow(parameter, &[*value]).is_ok())
            };
            if values.is_empty() || !values.iter().all(has) {
                let spaces = Family::spaces().filter(|family| family.name == name);
                let mut spaces = spaces.map(Family::space).filter(|space| space.has(parameter));
                spaces.next().unwrap_or_else(|| first.space()).narrow(parameter, values)?;
            }
        }
    }
    Ok(())
}

pub fn parse_campaign(text: &str) -> Result<Campaign, Invalid> {
    text.parse().and_then(|campaign: Campaign| check_method(&campaign.method).map(|()| campaign))
}
