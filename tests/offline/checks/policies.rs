//! Admission policies as a user meets them. `tests/real/differential` holds their verdicts against
//! a real server's.

use crate::support::{Run, Scratch, shop};

const NO_LATEST: &str = "object.spec.template.spec.containers.all(c, !c.image.endsWith(':latest'))";
const DEPLOYMENTS: &str =
    "apiGroups: [apps], apiVersions: [v1], operations: [CREATE, UPDATE], resources: [deployments]";
const SERVICE: &str = "{apiVersion: v1, kind: Service, metadata: {name: shop, namespace: retail}, \
     status: {loadBalancer: {ingress: [{ip: 192.0.2.1}]}}}";

/// The policy `rule` and its binding, each with more lines for its `spec`.
fn policy(resources: &str, expression: &str, more: &str, binding: &str) -> String {
    let head = "apiVersion: admissionregistration.k8s.io/v1\nmetadata: {name: rule}\nkind: \
         ValidatingAdmissionPolicy";
    let actions =
        if binding.contains("validationActions") { "" } else { "validationActions: [Deny]" };
    format!(
        "{head}\nspec:\n  matchConstraints: {{resourceRules: [{{{resources}}}]}}\n  \
         validations:\n  - expression: {expression:?}\n  {more}\n---\n{head}Binding\n\
         spec:\n  policyName: rule\n  {actions}\n  {binding}\n"
    )
}

/// The shop with the image `shop:latest`, under one policy for Deployments.
fn project(expression: &str, more: &str, binding: &str) -> Scratch {
    let project = shop::project();
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\npolicies: [policies]");
    project
        .write("observed.yaml", SERVICE)
        .write("resources/shop.yaml", shop::app("shop", "{image: 'shop:latest'}"));
    project.write("policies/rule.yaml", policy(DEPLOYMENTS, expression, more, binding));
    project
}

fn render(project: &Scratch) -> Run {
    project.opless(&["render"])
}

#[track_caller]
fn passes_in_silence(project: &Scratch) {
    assert_eq!(render(project).success().stderr, "");
}

#[test]
fn a_refusal_points_at_the_user_and_at_the_policy() {
    let project = project(NO_LATEST, "  messageExpression: \"'pin ' + object.metadata.name\"", "");
    let run = render(&project)
        .exits(2)
        .says("containers[name=web].image` breaks the policy `rule`: pin shop");
    assert_eq!(run.says("--> resources/shop.yaml:").says("policies/rule.yaml:7:").stdout, "");
    let waived = shop::app("shop", "{image: 'shop:latest'}")
        .replace("name: shop", "name: shop, annotations: {opless.dev/validate: warn}");
    render(project.write("resources/shop.yaml", waived)).exits(2).says("breaks the policy");
    passes_in_silence(project.write("resources/shop.yaml", shop::app("shop", "{}")));
}

#[test]
fn the_binding_chooses_between_an_error_a_warning_and_nothing() {
    let warned = project(NO_LATEST, "", "validationActions: [Warn, Audit]");
    assert_eq!(render(&warned).success().says("warning: ").objects().len(), 2);
    warned.opless(&["render", "--strict"]).exits(2);
    passes_in_silence(&project(NO_LATEST, "", "validationActions: [Audit]"));
    render(&project("object.spec.paused == true", "", ""))
        .exits(2)
        .says("makes the policy `rule` fail: `paused` is not set");
    passes_in_silence(&project("object.spec.paused == true", "failurePolicy: Ignore", ""));
}

#[test]
fn a_patched_or_held_manifest_is_judged_as_it_is_printed() {
    let project = project("true", "", "");
    project.opless(&["render", "-o", "out"]).success();
    crate::support::integrations::observe_dump(
        &project,
        ".",
        &SERVICE.replace("{ip: 192.0.2.1}", ""),
    );
    project.write("policies/rule.yaml", policy(DEPLOYMENTS, NO_LATEST, "", ""));
    project
        .opless(&["render", "-o", "out"])
        .exits(2)
        .says("breaks the policy")
        .says("this manifest is held");
    let patch = "patches: [{target: {kind: Deployment}, patch: {spec: {template: {spec: \
         {containers: [{name: web, image: 'shop:2'}]}}}}}]";
    project
        .write("opless.yaml", project.read("opless.yaml") + patch)
        .opless(&["render", "-o", "out"])
        .success();
}

#[test]
fn the_change_that_mends_a_breach_can_be_shown() {
    let before = project(NO_LATEST, "", "");
    let after = project(NO_LATEST, "", "");
    after.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
    let run = after.opless(&["diff", "--base", before.path().to_str().unwrap()]);
    assert!(
        run.stdout.contains("shop:latest")
            && run.stdout.contains("shop:2")
            && run.stderr.is_empty(),
        "{run:?}"
    );
}

#[test]
fn what_cannot_be_known_is_said_once() {
    for (expression, what) in [
        ("authorizer.group('').resource('pods').check('create').allowed()", "what the user may do"),
        ("request.userInfo.username != 'ann'", "the user"),
        (
            "'env' in namespaceObject.metadata.labels",
            "a Namespace that the project does not declare",
        ),
        ("object.metadata.uid != ''", "a value that the server assigns"),
    ] {
        let project = project(expression, "", "");
        project.write("resources/cart.yaml", shop::app("cart", "{}"));
        project
            .write("observed.yaml", format!("{SERVICE}\n---\n{}", SERVICE.replace("shop", "cart")));
        let said = project
            .opless(&["render", "--strict"])
            .success()
            .says(&format!("and 1 other manifest, since it depends on {what}"));
        assert_eq!(said.stderr.matches("note: ").count(), 1, "{said:?}");
    }
    let exempt = "matchConditions: [{name: a, expression: \"request.userInfo.username != 'ann'\"}]";
    render(&project(NO_LATEST, exempt, ""))
        .success()
        .says("warning: the policy `rule` refuses Deployment retail/shop if it applies");
    passes_in_silence(&project("true || request.userInfo.username == 'ann'", exempt, ""));
    for rule in [
        DEPLOYMENTS.replace("CREATE, ", ""),
        "apiGroups: [a.example], apiVersions: [v2], operations: [CREATE], resources: [boxes]"
            .into(),
    ] {
        let project = project("true", "", "");
        project.write(
            "resources/box.yaml",
            "{apiVersion: a.example/v1, kind: Box, metadata: {name: a}}",
        );
        render(project.write("policies/rule.yaml", policy(&rule, "false", "", "")))
            .success()
            .says("was not checked in full");
    }
}

#[test]
fn a_namespace_comes_from_the_resources_or_from_beside_the_policies() {
    let project =
        project(NO_LATEST, "", "matchResources: {namespaceSelector: {matchLabels: {env: prod}}}");
    let namespace = |env: &str| {
        format!(
            "{{apiVersion: v1, kind: Namespace, metadata: {{name: retail, labels: {{env: \
             {env}}}}}}}"
        )
    };
    render(&project).success().says("if it applies, which depends on a Namespace");
    render(project.write("policies/retail.yaml", namespace("prod"))).exits(2);
    passes_in_silence(project.write("resources/retail.yaml", namespace("dev")));
}

#[test]
fn parameters_may_be_custom_resources_with_defaults() {
    let reference = "paramRef: {name: limits, parameterNotFoundAction: Deny}";
    let project = project(
        "object.spec.replicas <= params.most",
        "paramKind: {apiVersion: a.example/v1, kind: Limits}",
        reference,
    );
    render(&project).exits(2).says("neither the resources nor `policies` have its parameters");
    let version = "{name: v1, schema: {openAPIV3Schema: {type: object, properties: {most: {type: \
         integer, default: 1}}}}}";
    let spec = format!(
        "{{group: a.example, scope: Cluster, names: {{kind: Limits, plural: limits}}, \
         versions: [{version}]}}"
    );
    project.write(
        "policies/crd.yaml",
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: {spec}}}"
        ),
    );
    let limits = "apiVersion: a.example/v1\nkind: Limits\nmetadata: {name: limits}\n";
    render(project.write("policies/limits.yaml", limits)).exits(2).says("breaks the policy");
    passes_in_silence(project.write("policies/limits.yaml", format!("{limits}most: 2")));
}

#[test]
fn a_binding_that_cannot_find_its_parameters_denies_whatever_its_actions_are() {
    let config_maps = "paramKind: {apiVersion: v1, kind: ConfigMap}";
    let audit = "validationActions: [Audit]\n  paramRef: {name: a, parameterNotFoundAction: Deny}";
    render(&project("true", config_maps, audit)).exits(2).says("have its parameters");
    passes_in_silence(&project("true", config_maps, &audit.replace("Deny", "Allow")));

    let classes = "paramKind: {apiVersion: scheduling.k8s.io/v1, kind: PriorityClass}";
    let in_namespace = "paramRef: {name: a, namespace: a, parameterNotFoundAction: Allow}";
    render(&project("true", classes, in_namespace))
        .exits(2)
        .says("the `paramKind` is cluster-wide");
    passes_in_silence(&project(
        "true",
        &format!("{classes}\n  failurePolicy: Ignore"),
        in_namespace,
    ));

    let project = project("true", "", "");
    let roles =
        "apiGroups: ['*'], apiVersions: [v1], operations: [CREATE], resources: [clusterroles]";
    let role = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: a}}";
    let nearby = "paramRef: {name: a, parameterNotFoundAction: Allow}";
    project
        .write("resources/role.yaml", role)
        .write("policies/rule.yaml", policy(roles, "true", config_maps, nearby));
    render(&project).exits(2).says("`paramRef` has no `namespace`");
}

#[test]
fn conditions_get_no_namespace() {
    let condition =
        "matchConditions: [{name: a, expression: \"namespaceObject.metadata.name == 'other'\"}]";
    render(&project("true", condition, ""))
        .exits(2)
        .says("warning: `namespaceObject` is always null in `matchConditions`")
        .says("makes the policy `rule` fail");
}

#[test]
fn a_generated_name_is_unknown() {
    let all =
        "apiGroups: ['*'], apiVersions: [v1], operations: [CREATE], resources: [configmaps, boxes]";
    for kind in ["apiVersion: v1, kind: ConfigMap", "apiVersion: a.example/v1, kind: Box"] {
        for expression in ["!object.metadata.name.startsWith('kube-')", "request.name != ''"] {
            let project = project("true", "", "");
            project.write(
                "resources/hook.yaml",
                format!("{{{kind}, metadata: {{generateName: hook-}}}}"),
            );
            project.write("policies/rule.yaml", policy(all, expression, "", ""));
            project.opless(&["render", "--strict"]).success().says("was not checked in full");
        }
    }
}

#[test]
fn a_policy_that_a_server_would_not_compile_is_an_error_that_says_why() {
    for (expression, why) in [
        ("object.spec.paused", "add `== true`"),
        ("cel.bind(n, 1, n == 1)", "there is no function `cel.bind`"),
        ("params.most > 1", "in a policy with no `paramKind`"),
        ("request.userinfo.username == ''", "did you mean `userInfo`?"),
        ("object.kind in [object.spec.kind, 'a']", "mixes dyn and string"),
        ("startsWith(object.kind, 'a')", "is a method"),
        ("request.name > 1", "`>` does not take string and int"),
        ("[2, 1].sort() == [1, 2]", "from Kubernetes 1.35"),
    ] {
        render(&project(expression, "", "")).exits(2).says(why).says("rule.yaml:7:");
    }
    let newer = project("[2, 1].sort() == [1, 2]", "", "");
    passes_in_silence(
        newer.write("opless.yaml", newer.read("opless.yaml") + "kubernetes: '1.35'\n"),
    );
}

#[test]
fn a_policy_that_is_only_deployed_must_compile_too() {
    let deployed = Scratch::new();
    render(deployed.write("rule.yaml", policy(DEPLOYMENTS, "object.spec.paused", "", "")))
        .exits(2)
        .says("must give a bool");
    render(deployed.write("rule.yaml", policy(DEPLOYMENTS, "object.spec.paused == true", "", "")))
        .success();
}

#[test]
fn a_type_that_doubles_at_each_step_does_not_stop_the_render() {
    let expression = format!("[1]{}.size() == 1", ".map(a, {a: a})".repeat(45));
    let deployed = Scratch::new();
    assert_eq!(
        render(deployed.write("rule.yaml", policy(DEPLOYMENTS, &expression, "", "")))
            .success()
            .objects()
            .len(),
        2
    );
}

#[test]
fn a_policy_that_could_judge_nothing_is_not_passed_over() {
    render(&project("objet.kind == ''", "", ""))
        .exits(2)
        .says("did you mean `object`?")
        .says("rule.yaml:7:");
    render(&project("variables.a", "variables: [{name: a, expression: variables.a}]", ""))
        .exits(2)
        .says("no variable `a`");
    render(&project("true", "failurePolicy: Fial", "")).exits(2).says("did you mean `Fail`?");
    render(&project("true", "", "validationActions: [deny]")).exits(2).says("did you mean `Deny`?");
    let project = project(NO_LATEST, "", "");
    project.write(
        "policies/rule.yaml",
        project.read("policies/rule.yaml").replace("policyName: rule", "policyName: rules"),
    );
    project.write(
        "policies/other.yaml",
        "{apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: a}}",
    );
    render(&project)
        .success()
        .says("has no binding")
        .says("there is no policy `rules`")
        .says("ClusterPolicy a has no effect");
    render(project.write("policies/rule.yaml", ""))
        .exits(2)
        .says("holds no ValidatingAdmissionPolicy");
}

#[test]
fn policies_are_rendered_only_if_the_resources_name_them() {
    let project = project("true", "", "");
    for (resources, count) in
        [("[.]", 2), ("[resources, policies]", 4), ("[., policies/rule.yaml]", 4)]
    {
        let settings = project.read("opless.yaml");
        project.write("opless.yaml", settings.replace("[resources]", resources));
        assert_eq!(render(&project).success().objects().len(), count, "{resources}");
        project.write("opless.yaml", settings);
    }
}

#[test]
fn a_case_can_expect_a_refusal() {
    let project = project(NO_LATEST, "", "");
    project
        .write("fixtures/latest/observed.yaml", SERVICE)
        .write("fixtures/latest/shop.yaml", project.read("resources/shop.yaml"));
    project.write(
        "fixtures/latest/case.yaml",
        "{apiVersion: opless.dev/v1, kind: Case, expect: {errors: ['breaks the policy `rule`']}}",
    );
    project.opless(&["test", "--update"]).success();
    project.write("policies/rule.yaml", policy(DEPLOYMENTS, "true", "", ""));
    assert!(project.opless(&["test", "--update"]).exits(1).stdout.contains("meant to fail"));
}

#[test]
fn no_message_shows_a_secret() {
    let project = project("true", "", "");
    project.write(
        "resources/db.yaml",
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\nstringData:\n  a: hunter22\n",
    );
    let secrets = "apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [secrets]";
    for expression in
        ["size(object.data.a) > 20", "int(object.data.a) > 0", "object.data[object.data.a] == ''"]
    {
        project.write(
            "policies/rule.yaml",
            policy(secrets, expression, "  messageExpression: string(object.data.a)", ""),
        );
        let said = render(&project).exits(2).says("the policy `rule`").stderr;
        assert!(!said.contains("hunter22") && !said.contains("aHVudGVy"), "{said}");
    }
}

#[test]
fn a_policy_cannot_use_up_the_stack_or_the_memory() {
    let variables = |step: &str| {
        let each = (1..2000).map(|n| {
            format!(
                "{{name: v{n}, expression: '{}'}}",
                step.replace('@', &format!("variables.v{}", n - 1))
            )
        });
        format!(
            "variables: [{{name: v0, expression: object.kind}}, {}]",
            each.collect::<Vec<_>>().join(", ")
        )
    };
    for (last, step) in [(1999, "@"), (40, "@ + @")] {
        let project = project(&format!("variables.v{last} != ''"), &variables(step), "");
        render(&project).exits(2).says("take more than 20000000 steps");
    }
}

#[test]
fn a_rule_that_names_a_kind_in_place_of_its_resource_is_a_warning() {
    let project = project(NO_LATEST, "", "");
    let with = |name: &str| {
        render(project.write(
            "policies/rule.yaml",
            policy(&DEPLOYMENTS.replace("deployments", name), "true", "", ""),
        ))
    };
    for (name, right) in [
        ("deployment", "deployments"),
        ("Deployment", "deployments"),
        ("Deployments", "deployments"),
        ("deployment/*", "deployments/*"),
        ("ingress", "ingresses"),
    ] {
        with(name)
            .success()
            .says(&format!("`{name}` names no resource"))
            .says(&format!("lower case: `{right}`"));
    }
    for name in ["endpoints", "'*'", "widgets", "deployments/scale"] {
        assert_eq!(with(name).success().stderr, "");
    }
    project.write(
        "resources/cache.yaml",
        "{apiVersion: cache.example/v1, kind: Redis, metadata: {name: a}}",
    );
    with("redis").success().says("`redises`").says("list that CRD under `schemas`");
}

/// The same shop, with the policy among its resources and no `policies`.
fn deploying(more: &str, binding: &str) -> Scratch {
    let project = project("true", "", "");
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]");
    project.write("resources/rule.yaml", policy(DEPLOYMENTS, NO_LATEST, more, binding));
    project
}

#[test]
fn a_policy_among_the_resources_judges_as_its_cluster_gets_it() {
    let project = deploying("", "");
    render(&project).exits(2).says("breaks the policy `rule`").says("--> resources/shop.yaml:");
    let mended = deploying("", "");
    mended.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
    mended.opless(&["diff", "--base", project.path().to_str().unwrap()]).exits(1);

    let lax = "patches: [{target: {kind: ValidatingAdmissionPolicy}, patch: {spec: \
         {validations: [{expression: 'true'}]}}}]";
    shop::configure(&project, &format!("observed: [observed.yaml]\npacks: [pack]\n{lax}"));
    passes_in_silence(&project);
}

#[test]
fn half_of_a_deployed_policy_may_come_from_elsewhere() {
    let project = deploying("", "");
    let both = project.read("resources/rule.yaml");
    let (policy, binding) = both.split_once("---\n").unwrap();
    passes_in_silence(project.write("resources/rule.yaml", policy));
    passes_in_silence(project.write("resources/rule.yaml", binding));
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\npolicies: [policies]");
    let run =
        render(project.write("policies/rule.yaml", policy)).exits(2).says("breaks the policy");
    assert!(!run.stderr.contains("warning"), "{run:?}");
}

#[test]
fn policies_may_hold_only_the_parameters_of_a_deployed_policy() {
    let project = deploying(
        "paramKind: {apiVersion: v1, kind: ConfigMap}",
        "paramRef: {name: limits, namespace: ops, parameterNotFoundAction: Deny}",
    );
    project.write("resources/shop.yaml", shop::app("shop", "{image: 'shop:2'}"));
    render(&project).exits(2).says("neither the resources nor `policies` have its parameters");
    shop::configure(&project, "observed: [observed.yaml]\npacks: [pack]\npolicies: [policies]");
    let limits = "{apiVersion: v1, kind: ConfigMap, metadata: {name: limits, namespace: ops}}";
    passes_in_silence(project.write("policies/rule.yaml", limits));
}
