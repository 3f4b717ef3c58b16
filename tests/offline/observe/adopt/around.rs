//! What stands around the objects: sync objects, owners' owners, releases, webhooks, issuers, and
//! whatever names a port.

use serde_json::{Value, json};

use super::{
    JSON, NONE, OWNER, adopt, adopt_in, all_hazards, applied_by, config, hazards, live, object,
    owned, project, service, web, with,
};
use crate::support::Scratch;

fn by_argo(object: Value) -> Value {
    let group = if object["kind"] == "Deployment" { "apps" } else { "" };
    let [kind, name] =
        [&object["kind"], &object["metadata"]["name"]].map(|it| it.as_str().unwrap());
    let id =
        format!("annotations: {{argocd.argoproj.io/tracking-id: 'shop:{group}/{kind}:a/{name}'}}");
    applied_by("argocd-controller", object, &id)
}

fn by_flux(object: Value, name: &str) -> Value {
    let labels = format!(
        "labels: {{kustomize.toolkit.fluxcd.io/name: {name}, \
         kustomize.toolkit.fluxcd.io/namespace: flux-system}}"
    );
    applied_by("kustomize-controller", object, &labels)
}

#[test]
fn what_the_application_has_and_the_project_lacks_is_pruned() {
    let map = |name: &str| by_argo(config(name, json!({})));
    let mut marked = map("marked");
    marked["metadata"]["annotations"]["argocd.argoproj.io/sync-options"] = "Prune=false".into();
    let copy = with(map("copied-from"), "metadata/name", "copy");
    let cluster = [by_argo(web()), map("old"), marked, copy, live(config("free", json!({})), "")];
    assert_eq!(hazards(&[web()], &cluster), ["prune ConfigMap/old"]);
    assert!(
        adopt(&[web()], &cluster, &[]).stdout.contains("pruned                ConfigMap a/old")
    );
    for name in ["ConfigMap/old", "Application/shop:$others"] {
        adopt(&[web()], &cluster, &["--accept", name]).success();
    }

    adopt(&[web()], &cluster, &["--accept", "Application/shop"]).exits(1);

    // No flag lets a sync take away what the pods need.
    let needy = with(web(), "spec/template/spec/volumes", "[{name: v, configMap: {name: old}}]");
    let cluster = [by_argo(needy.clone()), map("old")];
    let run = adopt(&[needy], &cluster, &["--accept", "ConfigMap/old", "--format", "json"]);
    assert_eq!(all_hazards(&run), ["missing Deployment/web"]);
}

#[test]
fn an_application_may_track_by_label() {
    let own = "labels: {argocd.argoproj.io/instance: shop}";
    let cluster =
        [applied_by("argocd-controller", web(), own), live(config("old", json!({})), own)];
    assert_eq!(hazards(&[web()], &cluster), ["prune ConfigMap/old"]);

    let label = "labels: {app.kubernetes.io/instance: shop}";
    let old = live(config("old", json!({})), label);
    let cluster = [applied_by("argocd-controller", web(), label), old.clone()];
    assert_eq!(hazards(&[web()], &cluster), ["prune ConfigMap/old"]);
    assert_eq!(hazards(&[web()], &[live(web(), label), old]), NONE);
}

#[test]
fn an_application_is_found_in_any_namespace_and_its_options_count() {
    let application = object(
        "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: shop, namespace: gitops},
          spec: {syncPolicy: {syncOptions: [Replace=true]}},
          status: {resources: [{version: v1, kind: ConfigMap, namespace: b, name: far}]}}",
    );
    let far = with(by_argo(config("far", json!({}))), "metadata/namespace", "b");
    let cluster = [with(by_argo(web()), "spec/replicas", "9"), application, far];
    assert_eq!(hazards(&[web()], &cluster), ["serving Deployment/web", "prune ConfigMap/far"]);
    adopt(&[web()], &cluster[..1], &[]).success().says("Application argocd/shop was not found");
}

#[test]
fn a_kustomization_prunes_what_it_lists_of_any_kind_and_namespace() {
    let far = object("{apiVersion: a.test/v1, kind: Thing, metadata: {name: 't:1', namespace: b}}");
    let kustomization = object(
        "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: shop, namespace: flux-system},
          status: {inventory: {entries: [{id: a_web_apps_Deployment, v: v1}, {id: b_t__1_a.test_Thing, v: v1}]}}}",
    );
    let mut cluster =
        [web(), far, config("copy", json!({}))].map(|it| by_flux(it, "shop")).to_vec();
    cluster.extend([kustomization, by_flux(config("anothers", json!({})), "blog")]);
    assert_eq!(hazards(&[web()], &cluster), ["prune Thing/t:1"]);
}

#[test]
fn a_marker_that_flux_would_remove_keeps_nothing() {
    let key = "kustomize.toolkit.fluxcd.io/prune";
    let marked_by = |manager: &str| {
        let mut map = by_flux(config("old", json!({})), "shop");
        map["metadata"]["annotations"] = json!({key: "disabled"});
        let fields = json!({"f:metadata": {"f:annotations": {format!("f:{key}"): {}}}});
        map["metadata"]["managedFields"] = json!([{"manager": manager, "fieldsV1": fields}]);
        hazards(&[web()], &[by_flux(web(), "shop"), map])
    };
    assert_eq!(marked_by("kubectl-annotate"), ["prune ConfigMap/old"]);
    assert_eq!(marked_by("keep"), NONE);
    assert_eq!(marked_by("kustomize-controller"), NONE);
}

#[test]
fn another_tool_or_sync_object_would_delete_what_it_loses() {
    let flux = project(&[web()], "sync: {tool: flux}");
    let cluster = [by_argo(web()), by_argo(config("old", json!({})))];
    assert_eq!(all_hazards(&adopt_in(&flux, &cluster, JSON)), ["owner Application/shop"]);
    adopt_in(&flux, &cluster, &["--accept", "Application/shop:$gone"]).success();

    let units = Scratch::new();
    units.write("shop/web.json", web().to_string());
    units.write("blog/map.json", config("blog", json!({})).to_string());
    units.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, output: out, units: [{path: shop}, {path: blog}],
          sync: {tool: flux, source: git}}",
    );
    crate::support::integrations::init(units.path());
    units.opless(&["render"]).success();
    let found = |owner: &str| {
        let cluster = [by_flux(web(), owner), by_flux(config("blog", json!({})), owner)];
        let mut found =
            all_hazards(&adopt_in(&units, &cluster, &[JSON, &["--unit", "shop"]].concat()));
        found.retain(|hazard| !hazard.starts_with("unread"));
        found
    };
    assert_eq!(found("everything"), ["owner Kustomization/everything"]);
    assert_eq!(found("local-shop"), NONE);
}

#[test]
fn an_owners_owner_is_an_old_owner_too() {
    let door =
        "ownerReferences: [{apiVersion: ops.example.com/v1, kind: Door, name: d, uid: u-door}]";
    let custom = |kind: &str, name: &str| json!({"apiVersion": "ops.example.com/v1", "kind": kind, "metadata": {"name": name, "namespace": "a"}});
    let policy = object(
        "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: p, namespace: a}, spec: {podSelector: {}}}",
    );
    let cluster = [
        owned(web()),
        live(custom("Site", "shop"), door),
        live(
            custom("Door", "d"),
            &format!("finalizers: [example.com/x], ownerReferences: [{OWNER}]"),
        ),
        live(policy, door),
    ];
    let expected = ["left NetworkPolicy/p", "owner Deployment/web", "finalizer Door/d"];
    assert_eq!(hazards(&[web()], &cluster), expected);
    // The project may have the outer owner as a manifest.
    assert!(hazards(&[web(), custom("Door", "d")], &cluster).contains(&expected[0].to_owned()));
}

#[test]
fn a_release_is_found_wherever_its_secrets_are() {
    let made = |labels: &str| {
        let names = "meta.helm.sh/release-name: shop, meta.helm.sh/release-namespace: a";
        live(web(), &format!("annotations: {{{names}}}, labels: {{{labels}}}"))
    };
    let revision = |namespace: &str| {
        let metadata = json!({"name": "v1", "namespace": namespace, "labels": {"owner": "helm", "name": "shop"}});
        live(json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata}), "")
    };
    let retired = |cluster: &[Value]| {
        let script = adopt(&[web()], cluster, &["--format", "script"]).exits(1).stdout;
        ["a", "b"].map(|namespace| script.contains(&format!("'Secret.v1.' '{namespace}'")))
    };
    assert_eq!(retired(&[made(""), revision("a"), revision("b")]), [true, false]);
    assert_eq!(
        retired(&[made("helm.toolkit.fluxcd.io/namespace: b"), revision("b")]),
        [false, true]
    );
    // It may be another release of that name.
    let unclear = [made(""), revision("b")];
    assert_eq!(retired(&unclear), [false, false]);
    assert_eq!(hazards(&[web()], &unclear), ["owner Secret/v1"]);
}

#[test]
fn a_webhook_or_an_api_that_nothing_serves_is_a_hazard() {
    let backend = "service: {name: operator, namespace: ops}";
    let webhook = object(&format!(
        "{{apiVersion: admissionregistration.k8s.io/v1, kind: MutatingWebhookConfiguration, metadata: {{name: w}},
          webhooks: [{{name: a.test, clientConfig: {{{backend}}}, rules: [{{resources: [ingresses]}}]}}]}}"
    ));
    let api = object(&format!(
        "{{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {{name: v1.a.test}}, spec: {{{backend}}}}}"
    ));
    let found = |caller: &Value, is_ready: bool| {
        let slice = object(&format!(
            "{{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, endpoints: [{{conditions: {{ready: {is_ready}}}}}],
              metadata: {{name: s, namespace: ops, labels: {{kubernetes.io/service-name: operator}}}}}}"
        ));
        hazards(&[web()], &[live(web(), ""), caller.clone(), slice])
    };
    assert_eq!(found(&webhook, false), ["webhook MutatingWebhookConfiguration/w"]);
    assert_eq!(found(&api, false), ["webhook APIService/v1.a.test"]);
    assert_eq!(found(&webhook, true), NONE);
    assert_eq!(found(&with(webhook, "webhooks/0/failurePolicy", "Ignore"), false), NONE);
}

#[test]
fn a_new_issuer_class_or_namespace_must_exist() {
    for (head, spec, provider) in [
        (
            "cert-manager.io/v1, kind: Certificate",
            "issuerRef: {kind: ClusterIssuer, name: NAME}",
            "cert-manager.io/v1, kind: ClusterIssuer",
        ),
        (
            "networking.k8s.io/v1, kind: Ingress",
            "ingressClassName: NAME, defaultBackend: {service: {name: s, port: {number: 1}}}",
            "networking.k8s.io/v1, kind: IngressClass",
        ),
        (
            "v1, kind: PersistentVolumeClaim",
            "storageClassName: NAME, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}",
            "storage.k8s.io/v1, kind: StorageClass",
        ),
    ] {
        let user = |name: &str| {
            let spec = spec.replace("NAME", name);
            object(&format!(
                "{{apiVersion: {head}, metadata: {{name: u, namespace: a}}, spec: {{{spec}}}}}"
            ))
        };
        let provider = object(&format!("{{apiVersion: {provider}, metadata: {{name: there}}}}"));
        let cluster = [with(user("there"), "metadata/name", "other"), provider.clone()];
        assert_eq!(hazards(&[user("there")], &cluster), NONE, "{head}");
        let expected = format!("missing {}/u", user("")["kind"].as_str().unwrap());
        assert_eq!(hazards(&[user("absent")], &cluster), [expected]);
        assert_eq!(hazards(&[user("absent")], &[live(user("absent"), ""), provider]), NONE);
    }
    let namespace = object("{apiVersion: v1, kind: Namespace, metadata: {name: b}}");
    let cluster = [namespace, with(config("x", json!({})), "metadata/namespace", "b")];
    assert_eq!(hazards(&[config("c", json!({}))], &cluster), ["missing ConfigMap/c"]);
}

#[test]
fn whatever_names_a_port_must_still_find_it() {
    let named =
        |name: &str| with(service("web"), "spec/ports", &format!("[{{name: {name}, port: 80}}]"));
    let ingress = |port: &str| {
        object(&format!(
            "{{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {{name: i, namespace: a}},
              spec: {{rules: [{{http: {{paths: [{{backend: {{service: {{name: web, port: {{{port}}}}}}}}}]}}}}]}}}}"
        ))
    };
    let renamed = |user: Value| hazards(&[named("web")], &[live(named("http"), ""), user]);
    assert_eq!(renamed(ingress("name: http")), ["serving Ingress/i"]);
    assert_eq!(renamed(ingress("number: 80")), NONE);
    let monitor = "{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: m, namespace: a},
                    spec: {selector: {}, endpoints: [{port: http}]}}";
    assert_eq!(renamed(object(monitor)), ["serving ServiceMonitor/m"]);

    let route = object(
        "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: r, namespace: a},
          spec: {rules: [{backendRefs: [{name: web, port: 80}]}]}}",
    );
    let cluster = [by_argo(web()), by_argo(named("http")), route];
    assert_eq!(hazards(&[web()], &cluster), ["serving HTTPRoute/r", "prune Service/web"]);

    let listens = |name: &str| {
        with(
            web(),
            "spec/template/spec/containers/0/ports",
            &format!("[{{name: {name}, containerPort: 80}}]"),
        )
    };
    let targets = |name: &str| with(service("web"), "spec/ports/0/targetPort", name);
    let cluster = [live(listens("http"), ""), live(targets("http"), "")];
    assert_eq!(hazards(&[listens("web")], &cluster), ["serving Service/web"]);
    // The pods that run now have only the old name.
    assert_eq!(hazards(&[listens("web"), targets("web")], &cluster), ["serving Service/web"]);
}

#[test]
fn the_hazards_of_a_used_pack_run_on_its_inner_resource() {
    let project = Scratch::new();
    project.write(
        "opless.yaml",
        "{apiVersion: opless.dev/v1, kind: Project, packs: [edge, 'builtin:kong'], resources: [edge.yaml]}",
    );
    project.write(
        "edge.yaml",
        "{apiVersion: a.test/v1, kind: Edge, metadata: {name: shop, namespace: a}}",
    );
    project.write(
        "edge/pack.yaml",
        "{apiVersion: opless.dev/v1, kind: Pack, name: edge, uses: [{name: kong}],
          kinds: [{group: a.test, kind: Edge, versions: [v1], schema: schema.yaml, templates: [plane.yaml.j2]}],
          renders: [{apiVersion: gateway-operator.konghq.com/v1beta1, kind: DataPlane}]}",
    );
    project.write("edge/schema.yaml", "{type: object}").write(
        "edge/plane.yaml.j2",
        "apiVersion: gateway-operator.konghq.com/v1beta1\nkind: DataPlane\nmetadata: {name: shop}\n\
         spec: {deployment: {podTemplateSpec: {spec: {containers: [{name: proxy, image: 'kong:3'}]}}}}\n",
    );
    let running = with(web(), "metadata/name", "dataplane-shop-x7k2p");
    let cluster = [live(running, "labels: {app: shop}"), live(service("web"), "")];
    let report = adopt_in(&project, &cluster, &[]).exits(1).stdout;
    let line =
        "hazard (pack): Edge a/shop: in its DataPlane a/shop, its pods run in the Deployment";
    assert!(report.contains(line), "{report}");
}
