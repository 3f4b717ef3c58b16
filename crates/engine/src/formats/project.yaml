description: An opless project. Paths are relative to this file.
type: object
required: [apiVersion, kind]
definitions:
  target:
    type: object
    properties:
      group: {type: string}
      kind: {type: string}
      name: {type: string}
      namespace: {type: string}
      cluster: {type: string}
      clusters: {type: string, description: A label selector that picks clusters.}
      labels:
        type: object
        additionalProperties: {type: string}
properties:
  apiVersion: {type: string, enum: [opless.dev/v1]}
  kind: {type: string, enum: [Project]}
  metadata:
    description: Its `name` names the role of `observe --rbac`. The rest is for use as the config of a KRM function.
    type: object
  extends:
    description: Other projects, each a folder or a file. All their settings apply, and then this file's.
    type: array
    items: {type: string, minLength: 1}
  clusters:
    description: The clusters of a fleet, by name. Each may also have settings of its own, such as values and patches.
    type: object
    additionalProperties:
      type: object
      properties:
        labels:
          description: What selectors pick the cluster by.
          type: object
          additionalProperties: {type: string}
        aliases:
          description: Other names that select the cluster, such as the one that Argo CD has for it.
          type: array
          items: {type: string, minLength: 1}
        context:
          description: The kubeconfig context that observe, drift and adopt read it through.
          type: string
          minLength: 1
        destination:
          description: With sync.cluster and Argo CD, the spec.destination of its Applications.
          type: object
          properties:
            name: {type: string, minLength: 1}
            server: {type: string, minLength: 1}
        kubeConfig:
          description: With sync.cluster and Flux, the spec.kubeConfig of its Kustomizations.
          type: object
          properties:
            secretRef:
              type: object
              required: [name]
              properties: {name: {type: string, minLength: 1}, key: {type: string, minLength: 1}}
            configMapRef:
              type: object
              required: [name]
              properties: {name: {type: string, minLength: 1}}
        observed:
          description: The paths of its snapshots.
          type: array
          items: {type: string, minLength: 1}
  layers:
    description: Project files or folders, applied in order to the clusters that their selectors pick.
    type: array
    items:
      type: object
      required: [path]
      properties:
        path: {type: string, minLength: 1}
        clusters: {type: string, description: "A label selector, such as env=prod. By default every cluster."}
  units:
    description: Folders that are synced by themselves. A unit's own opless.yaml reaches only that unit.
    type: array
    items:
      type: object
      required: [path]
      properties:
        path: {type: string, minLength: 1, description: "A folder, or a pattern such as teams/* for one unit each."}
        name: {type: string, minLength: 1, description: "By default the name of the folder."}
        namespaces:
          description: The only namespaces that it may use. It can then have nothing cluster-wide.
          type: array
          items: {type: string, minLength: 1}
        after:
          description: The units that are created first, besides those whose CRDs and Namespaces it uses.
          type: array
          items: {type: string, minLength: 1}
        clusters: {type: string, description: "A label selector, such as env=prod. By default every cluster."}
  images:
    description: By an image's name, the tag or digest that every container and image volume of that image gets.
    type: object
    additionalProperties: {type: string}
  imagePaths:
    description: Other fields that hold an image, such as those of a custom resource.
    type: array
    items:
      type: object
      required: [kind, path]
      properties:
        group: {type: string}
        kind: {type: string, minLength: 1}
        path: {type: string, minLength: 1, description: "Such as spec.workers.image. If it names no entry of a list, it means each one."}
        pin: {type: boolean, description: "With false, images leaves the field as it is. By default true."}
  resources:
    description: Files and folders of resources. By default this folder, less packs, charts, snapshots, output and hidden files.
    type: array
    items:
      anyOf: [{type: string}, {type: object}]
      minLength: 1
      required: [kustomize]
      properties:
        kustomize: {type: string, minLength: 1, description: "A folder that kustomize builds."}
  charts:
    description: The Helm charts, by the names that ChartReleases use. In a layer, an entry replaces the one of the same name.
    type: object
    additionalProperties:
      type: object
      properties:
        repository: {type: string, description: "The URL of a Helm repository."}
        name: {type: string, description: "The chart's name in the Helm repository."}
        oci: {type: string, description: "The chart's repository in a registry, with no tag."}
        git: {type: string, description: "The URL of a git repository."}
        path: {type: string, minLength: 1, description: "The chart's folder or archive. With git, its folder there."}
        version: {type: string, description: "A version, or a range such as ^1.2. By default any."}
        ref: {type: string, description: "With git, a branch, tag or commit."}
        skipSchema: {type: boolean, description: "Whether Helm leaves the values unchecked by the chart's schemas. By default false."}
  observed:
    description: Snapshots, each as PATH or CLUSTER=PATH.
    type: array
    items: {type: string, minLength: 1}
  packs:
    description: Each is a pack, a folder of packs, builtin:NAME, or a published pack. By default the built-in packs, except prometheus.
    type: array
    items:
      minLength: 1
      properties:
        oci: {type: string, description: "A repository in a registry, with no tag."}
        git: {type: string, description: "The URL of a git repository."}
        path: {type: string, description: "The pack's folder in the git repository."}
        version: {type: string, description: "A version, or a range such as ^1.2. By default any."}
        ref: {type: string, description: "A branch, tag or commit, in place of version."}
  schemas:
    description: Files and folders of CRDs or OpenAPI v3 documents, to validate and merge by.
    type: array
    items: {type: string, minLength: 1}
  policies:
    description: Files and folders of ValidatingAdmissionPolicies, with their bindings and parameters, to judge manifests by.
    type: array
    items: {type: string, minLength: 1}
  output:
    description: The folder that render writes and check compares.
    type: string
    minLength: 1
  sync:
    description: What syncs the manifests to the clusters.
    type: object
    properties:
      tool:
        description: Whose rules hold for hooks, field managers and markers. By default, the worse of the two.
        type: string
        enum: [argocd, flux]
      source:
        description: Flux's GitRepository, or KIND/NAME for another source. With it, each unit gets a Kustomization.
        type: string
        pattern: ^((GitRepository|OCIRepository|Bucket|ExternalArtifact)/)?[a-z0-9][-a-z0-9.]*$
      repoURL:
        description: This repository, as Argo CD knows it. With it, each unit gets an Application.
        type: string
        minLength: 1
      revision: {type: string, minLength: 1, description: "The branch that Argo CD syncs. By default HEAD."}
      cluster: {type: string, minLength: 1, description: "The one cluster that has the sync objects of all. By default each has its own."}
      namespace:
        description: The namespace of the sync objects. By default flux-system or argocd.
        type: string
        maxLength: 63
        pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
  waitNotice:
    description: Whether a ConfigMap says what waits. By default only the plugin gives it. A name counts as true, and makes it opless-waiting-NAME in the output folder.
    anyOf: [{type: boolean}, {type: string}]
    maxLength: 63
    pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
  cluster:
    description: The cluster of whatever names no other. By default local.
    type: string
  namespace:
    description: The namespace of this file's resources that state none; if it lists no resources, the cluster's default. By default default.
    type: string
  validate:
    description: What a field that the known schemas lack is. By default an error.
    type: string
    enum: [error, warn]
  kubernetes:
    description: The cluster's release, from "1.29" to "1.37", in quotes. By default "1.34".
    type: string
  podSecurity:
    description: The least Pod Security Standard of every pod template. Namespaces' labels count with or without it.
    type: string
    enum: [privileged, baseline, restricted]
  placeholders:
    description: By name, the value that ${NAME} is checked as. The output keeps ${NAME}, for Flux to replace.
    type: object
    additionalProperties:
      anyOf: [{type: string}, {type: number}, {type: boolean}]
  nodePortRange:
    description: The cluster's NodePorts. By default 30000-32767.
    type: string
  values:
    description: By pack name, the values that replace the pack's defaults. Null removes one.
    type: object
    additionalProperties: {type: object}
  requires:
    type: object
    properties:
      opless: {type: string, description: "The releases of opless that may read the project, such as >=0.3."}
  removal:
    description: Which manifests are harder or easier to remove than others.
    type: object
    properties:
      protect:
        description: What one of these targets picks gets the markers, and opless prune takes it out only by name.
        type: array
        items: {$ref: "#/definitions/target"}
      free:
        description: What one of these targets picks leaves without opless prune, unless it is protected.
        type: array
        items: {$ref: "#/definitions/target"}
      limit:
        description: The most manifests that one observe takes out of a cluster. A number, or a share such as 10%.
        x-kubernetes-int-or-string: true
      markers:
        description: Whether protected manifests tell Argo CD and Flux not to delete them. By default true.
        type: boolean
  drift:
    description: What opless drift compares.
    type: object
    properties:
      ignore:
        description: Fields that something else may change.
        type: array
        items:
          type: object
          required: [target, fields]
          properties:
            target: {$ref: "#/definitions/target"}
            fields:
              description: Paths such as spec.replicas. A path that names no entry of a list means each one.
              type: array
              items: {type: string, minLength: 1}
  patches:
    description: Partial objects, merged in order over the resources or manifests that they target.
    type: array
    items:
      type: object
      properties:
        target: {$ref: "#/definitions/target"}
        patch: {type: object}
        operations:
          description: "In place of patch: a JSON patch."
          type: array
          items:
            type: object
            required: [op, path]
            properties:
              op: {type: string, enum: [add, remove, replace, move, copy, test]}
              path: {type: string, pattern: ^/}
              from: {type: string, pattern: ^/}
              value: {nullable: true, description: "What to add, replace with or test for."}
        file: {type: string, minLength: 1, description: "In place of patch: one of kustomize's patch files, in either form."}
        delete: {type: boolean, description: "In place of patch: leaves the object out."}
        rename: {type: boolean, description: "Whether the patch may rename the object. By default false."}
