apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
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
  destination:
    server: https://kubernetes.default.svc
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    # Client-side apply fails on an object of over 256 KiB.
    syncOptions: [ServerSideApply=true]
    # A sync can come too early, as before a CRD exists. With `refresh`, a retry takes the newest commit.
    retry: {limit: 20, refresh: true, backoff: {duration: 5s, factor: 2, maxDuration: 1m}}
