# A kustomize patch over Argo CD's install.yaml, which adds the sidecar.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: argocd-repo-server
spec:
  template:
    spec:
      containers:
        # Named so that it stays the first, which `kubectl logs` and patches by index mean.
        - name: argocd-repo-server
        - name: opless
          image: registry.example.com/opless-argocd:0.3.0
          command: [/var/run/argocd/argocd-cmp-server]
          resources:
            requests: {cpu: 50m, memory: 128Mi}
          securityContext:
            runAsNonRoot: true
            runAsUser: 999
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts:
            - {name: var-files, mountPath: /var/run/argocd}
            - {name: plugins, mountPath: /home/argocd/cmp-server/plugins}
            # The sidecar has its own volume, so that it cannot see the repo-server's clones.
            - {name: opless-tmp, mountPath: /tmp}
      volumes:
        - {name: opless-tmp, emptyDir: {}}
