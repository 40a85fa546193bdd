//! The order in which components start.

use skerry_api::field::FieldErrors;

use super::Part;

/// Each after those that it depends on, and otherwise as written.
pub fn by_dependency(mut waiting: Vec<Part>, errors: &mut FieldErrors) -> Vec<Part> {
    for part in &waiting {
        for (index, name) in part.spec.depends_on.iter().enumerate() {
            if waiting.iter().all(|other| other.name != *name) {
                errors.push(format!("{}.depends_on[{index}]", part.path), format!("there is no component {name:?}"));
            }
        }
    }
    let mut ordered = vec![];
    while let Some(free) = waiting.iter().position(|part| awaited(part, &waiting).is_none()) {
        ordered.push(waiting.remove(free));
    }
    // Each that is left waits for another, so following them must come round.
    let (mut chain, mut next) = (Vec::<&str>::new(), waiting.first());
    while let Some(part) = next {
        let start = chain.iter().position(|name| *name == part.name);
        chain.push(&part.name);
        if let Some(start) = start {
            let message = format!("{} is a cycle, so none can start; remove one step", chain[start..].join(" -> "));
            errors.push(format!("{}.depends_on", part.path), message);
            break;
        }
        next = awaited(part, &waiting);
    }
    ordered
}

fn awaited<'a>(part: &Part, waiting: &'a [Part]) -> Option<&'a Part> {
    waiting.iter().find(|other| part.spec.depends_on.contains(&other.name))
}
