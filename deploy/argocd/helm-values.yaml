# Values for the argo-cd chart of argo-helm, which add the health check and the sidecar.
configs:
  cm:
    resource.customizations.health.ConfigMap: |
      -- Every other ConfigMap must be Healthy. With no status, a sync in waves would wait for it.
      local labels = obj.metadata.labels or {}
      if labels["opless.dev/waiting"] ~= "true" or obj.data == nil then
        return {status = "Healthy"}
      end
      return {status = obj.data.healthy and "Healthy" or "Progressing", message = obj.data.waiting}
repoServer:
  extraContainers:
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
