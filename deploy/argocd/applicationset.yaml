# One Application for each cluster that Argo CD knows with this label. Its name there is its name in the project, or
# one of its `aliases`. Argo CD's own cluster, in-cluster, has labels only once it has a Secret, as the others do.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: shop
  namespace: argocd
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  # Without this, a cluster that loses its label loses all its objects.
  syncPolicy: {preserveResourcesOnDeletion: true}
  generators:
    - clusters:
        selector:
          matchLabels: {example.com/shop: "true"}
  template:
    metadata:
      name: "shop-{{ .nameNormalized }}"
      annotations:
        # Without this, a default that the server fills in can be a difference for ever.
        argocd.argoproj.io/compare-options: ServerSideDiff=true
    spec:
      project: default
      source:
        repoURL: https://git.example.com/team/platform.git
        targetRevision: main
        path: apps/shop
        plugin:
          name: opless
          parameters:
            - name: cluster
              string: "{{ .name }}"
      destination:
        server: "{{ .server }}"
      syncPolicy:
        automated: {prune: true, selfHeal: true}
        # Client-side apply fails on an object of over 256 KiB.
        syncOptions: [ServerSideApply=true]
        # A sync can come too early, as before a CRD exists. With `refresh`, a retry takes the newest commit.
        retry: {limit: 20, refresh: true, backoff: {duration: 5s, factor: 2, maxDuration: 1m}}
