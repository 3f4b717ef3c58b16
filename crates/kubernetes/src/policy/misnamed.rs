//! The rules of a policy that name a kind where its resource belongs, and so take in nothing.

use opless_data::diagnostic::{Diagnostic, Diagnostics};
use opless_data::node::Node;

use super::{Policies, Subject};
use crate::schema::table;

impl Policies {
    /// `samples` are one object of each kind that is rendered. Kubernetes' own kinds are known
    /// without one.
    pub fn misnamed(&self, samples: &[Subject]) -> Diagnostics {
        let builtin = table::kinds().iter().map(|known| (known.kind, known.plural));
        let known =
            builtin.chain(samples.iter().map(|sample| (sample.kind, sample.plural.as_str())));
        let warning = |written: &Node| {
            let name = written.text().split('/').next()?;
            if known.clone().any(|(_, plural)| plural == name) {
                return None;
            }
            let (kind, plural) = known.clone().find(|(kind, plural)| {
                [kind, plural].iter().any(|it| it.eq_ignore_ascii_case(name))
            })?;
            let warning = Diagnostic::warning(format!(
                "{} names no resource, so this rule takes in no {kind}",
                written.quoted()
            ));
            let is_guess = |it: &Subject| it.kind == kind && it.is_plural_guessed;
            let crd = samples
                .iter()
                .any(is_guess)
                .then(|| "if its CRD has another plural, list that CRD under `schemas`".to_owned());
            let right = written.text().replacen(name, plural, 1);
            Some(
                warning
                    .at(written.origin)
                    .hint(format!("write the plural, in lower case: `{right}`"))
                    .maybe_hint(crd),
            )
        };
        let selections = self.policies.iter().flat_map(|policy| {
            let of_bindings =
                policy.bindings.iter().map(|binding| &binding["spec"]["matchResources"]);
            of_bindings.chain([&policy.written["spec"]["matchConstraints"]])
        });
        let rules = selections.flat_map(|it| {
            it["resourceRules"].items().iter().chain(it["excludeResourceRules"].items())
        });
        rules.flat_map(|rule| rule["resources"].items()).filter_map(warning).collect()
    }
}
