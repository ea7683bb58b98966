//! Checks the families, parameters and values that a method names.

use gemmcrowd_core::{Campaign, Invalid, Method, Origin, Precision, Space};

use crate::families::family::Family;

/// Checks that a method names only families, parameters and values that exist.
pub fn check_method(method: &Method) -> Result<(), Invalid> {
    method.validate()?;
    for name in method.families.iter().chain(method.parameters.keys()) {
        Family::parse_name(name)?;
    }
    // A researcher's own kernel is checked where its descriptor is.
    for (name, listed) in method.parameters.iter().filter(|(name, _)| Origin::of(name) != Origin::Own) {
        let space = joint_space(name)?;
        for (parameter, values) in listed {
            space.clone().narrow(parameter, values)?;
        }
    }
    Ok(())
}

/// Every parameter and value that goes by a family's name. CLBlast has three spaces under one.
fn joint_space(name: &str) -> Result<Space, Invalid> {
    let mut joint = Family::named(name)?.space(Precision::S);
    for parameter in Family::spaces_named(name).flat_map(|family| family.space(Precision::S).parameters) {
        match joint.parameters.iter_mut().find(|known| known.name == parameter.name) {
            Some(known) => {
                known.values.extend(parameter.values);
                known.values.sort_unstable();
                known.values.dedup();
            }
            None => joint.parameters.push(parameter),
        }
    }
    Ok(joint)
}

pub fn parse_campaign(text: &str) -> Result<Campaign, Invalid> {
    text.parse().and_then(|campaign: Campaign| check_method(&campaign.method).map(|()| campaign))
}
