apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: shop
  namespace: argocd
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
