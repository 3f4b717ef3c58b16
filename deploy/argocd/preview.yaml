# A copy of one unit for each pull request that has the label `preview`, with that request's image. It has a namespace
# of its own and nothing cluster-wide, so it can prune nothing of the real unit.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: blog-preview
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - pullRequest:
        github: {owner: team, repo: platform, labels: [preview]}
  template:
    metadata:
      name: "blog-pr-{{ .number }}"
      annotations:
        argocd.argoproj.io/compare-options: ServerSideDiff=true
      finalizers: [resources-finalizer.argocd.argoproj.io]
    spec:
      project: default
      source:
        repoURL: https://github.com/team/platform.git
        targetRevision: "{{ .head_sha }}"
        path: .
        plugin:
          name: opless
          parameters:
            - {name: cluster, string: dev-eu}
            - {name: unit, string: blog}
            - {name: preview, string: "blog-pr-{{ .number }}"}
            - {name: image, array: ["registry.example.com/blog:pr-{{ .number }}"]}
            # Without host names of its own, it would compete for those of the real unit.
            - {name: set, map: {app.domain: "pr-{{ .number }}.dev.example.com"}}
      destination:
        server: https://kubernetes.default.svc
        namespace: "blog-pr-{{ .number }}"
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        syncOptions: [ServerSideApply=true, CreateNamespace=true]
