# What cronjob.yaml and watcher.yaml both need. The ClusterRole depends on the project: `opless observe --rbac` prints it.
apiVersion: v1
kind: Namespace
metadata:
  name: opless
  labels: {pod-security.kubernetes.io/enforce: restricted, pod-security.kubernetes.io/warn: restricted}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: opless-observer
  namespace: opless
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: opless-observer
# The name that `--rbac` printed.
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: opless-observe}
subjects:
  - {kind: ServiceAccount, name: opless-observer, namespace: opless}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: opless-observer
  namespace: opless
data:
  OPLESS_REPOSITORY: ssh://git@git.example.com/team/platform.git
  OPLESS_BRANCH: main
  OPLESS_PROJECT: apps/shop
  # For a protected branch:
  # OPLESS_PUSH_BRANCH: opless/shop
  # For an https:// repository:
  # OPLESS_TOKEN_FILE: /etc/opless-git/token
  # To sign commits:
  # OPLESS_SIGNING_KEY: /etc/opless-git/signing-key
  GIT_AUTHOR_EMAIL: opless@example.com
  GIT_SSH_COMMAND: >-
    ssh -i /etc/opless-git/identity -o IdentitiesOnly=yes -o UserKnownHostsFile=/etc/opless-git/known_hosts
    -o StrictHostKeyChecking=yes -o ConnectTimeout=20 -o ServerAliveInterval=20
