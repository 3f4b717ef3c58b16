use fastrand::Rng;
use opless_kubernetes::schema::table;

use super::*;

const DEPLOYMENT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: a, labels: {app: a}, annotations: {note: \"two\\nlines\\n\"}}
spec:
  replicas: 2
  selector: {matchLabels: {app: a}}
  strategy: {type: Recreate}
  template:
    metadata: {labels: {app: a}}
    spec:
      tolerations: [{key: a}, {key: b}]
      securityContext: {}
      containers:
        - name: a
          args: [a, b]
          env: [{name: A, value: a}, {name: B, value: b}]
          ports: [{containerPort: 80}]
          resources: {limits: {cpu: 1}}
";
const VALUES: &str = "[a, A, B, 'on', 7, 3000000000, 1.5, true, null, {}, [], [a], {key: c}, \
     {name: A}, \"x\\ny\\n\", 1Gi]";

fn parse(text: &str) -> Node {
    yaml::read_one(text, Origin::NONE).unwrap()
}

/// `node` with one part replaced, removed, repeated or added.
fn changed(node: &Node, values: &[Node], rng: &mut Rng) -> Node {
    let mut entries = node.entries().to_vec();
    let mut items = node.items().to_vec();
    if (entries.is_empty() && items.is_empty()) || rng.u8(..12) == 0 {
        return values[rng.usize(..values.len())].clone();
    }
    let at = rng.usize(..entries.len() + items.len());
    match (node.is_map(), rng.u8(..12)) {
        (true, 0) => _ = entries.remove(at),
        (true, _) => entries[at].node = changed(&entries[at].node, values, rng),
        (false, 0) => _ = items.remove(at),
        (false, 1) => items.push(items[at].clone()),
        (false, 2) => items.push(changed(&items[at], values, rng)),
        (false, _) => items[at] = changed(&items[at], values, rng),
    }
    if node.is_map() { Node::map(entries, node.origin) } else { Node::list(items, node.origin) }
}

#[test]
fn a_copy_is_made_only_of_what_fits_and_has_the_same_text_and_weight() {
    let ty = table::kind("apps/v1", "Deployment").unwrap().ty().unwrap();
    let first = parse(DEPLOYMENT);
    let values = parse(VALUES);
    let mut rng = Rng::with_seed(1);
    let mut text = String::new();
    let mut copied = 0;
    let mut refused = 0;
    let mut stencil = Stencil::new(&first, &ty);
    for _ in 0..6000 {
        let mut node = first.clone();
        for _ in 0..rng.u8(1..3) {
            node.set("spec", changed(&node["spec"], values.items(), &mut rng));
        }
        let Some(weight) = stencil.copy(&node, &mut text) else {
            assert!(!fits(&node, &ty) || node.json_text().contains("null"), "{}", node.json_text());
            refused += 1;
            continue;
        };
        assert!(fits(&node, &ty), "{}", node.json_text());
        assert_eq!((&text, Some(weight)), (&yaml::to_string(&node), weigh(&node, usize::MAX)));
        copied += 1;
        if rng.u8(..20) == 0 {
            stencil = Stencil::new(&node, &ty);
        }
    }
    assert!(copied > 500 && refused > 500, "{copied} were copied, and {refused} refused");
}

#[test]
fn the_text_is_not_given_for_a_manifest_that_changed_after_it_was_validated() {
    let ty = table::kind("apps/v1", "Deployment").unwrap().ty().unwrap();
    let mut node = parse(DEPLOYMENT);
    let mut stencils = Stencils::default();
    let mut text_after = |change: &dyn Fn(&mut Node)| {
        stencils.validate(&node, &ty, Mode::default(), &mut Report::new(&node));
        change(&mut node);
        stencils.take(&node).map(|(text, _)| text.to_owned())
    };
    assert_eq!(text_after(&|_| ()), None);
    assert_eq!(text_after(&|_| ()), Some(yaml::to_string(&parse(DEPLOYMENT))));
    assert_eq!(text_after(&|node| node.set_at(&["metadata", "labels", "app"], "b".into())), None);
}
