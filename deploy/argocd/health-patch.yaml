# A kustomize patch over Argo CD's install.yaml, which shows an Application as Progressing while a resource waits.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.ConfigMap: |
    -- Every other ConfigMap must be Healthy. With no status, a sync in waves would wait for it.
    local labels = obj.metadata.labels or {}
    if labels["opless.dev/waiting"] ~= "true" or obj.data == nil then
      return {status = "Healthy"}
    end
    return {status = obj.data.healthy and "Healthy" or "Progressing", message = obj.data.waiting}
