# An optional kustomize patch over Argo CD's install.yaml. With it, a parent Application's later waves wait for a child
# that opless renders. It replaces your own health check for Applications.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cm
data:
  resource.customizations.health.argoproj.io_Application: |
    local status = obj.status or {}
    local is_synced = (status.sync or {}).status == "Synced"

    -- A unit's Application holds up its parent only until a sync was tried.
    if (obj.metadata.labels or {})["opless.dev/unit"] then
      local last = status.operationState or {}
      if is_synced or status.history or status.conditions or last.finishedAt or last.retryCount then
        return {status = "Healthy"}
      end
      return {status = "Progressing", message = "No sync has been tried yet"}
    end

    local is_rendered = (obj.metadata.annotations or {})["opless.dev/rendered"] == "true"
    local hydrated = (obj.spec.sourceHydrator or {}).drySource
    for _, source in pairs(obj.spec.sources or {obj.spec.source, hydrated}) do
      is_rendered = is_rendered or (source.plugin or {}).name == "opless"
    end
    if not is_rendered then
      return {status = "Healthy"}
    end

    local notice = nil
    for _, it in ipairs(status.resources or {}) do
      -- An Application that manages itself would wait for its own sync.
      if it.kind == "Application" and it.name == obj.metadata.name and it.namespace == obj.metadata.namespace then
        return {status = "Healthy"}
      end
      -- This finds a prefix, since Argo CD gives a check no string library.
      if it.kind == "ConfigMap" and it.name > "opless-waiting-" and it.name < "opless-waiting." then
        notice = it.name
      end
    end
    if notice then
      return {status = "Progressing", message = "A resource waits: see the ConfigMap " .. notice}
    end
    if is_synced and (status.health or {}).status == "Healthy" then
      return {status = "Healthy"}
    end
    return {status = "Progressing", message = "It is not both Synced and Healthy"}
