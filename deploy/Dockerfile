# Two images, built from the top of the repository: `--target argocd` and `--target observer`.
# `--build-context build=DIR` takes the binary DIR/opless, and `tools=DIR` DIR/helm and DIR/kustomize.
ARG BUILD_BASE=rust:1-trixie
ARG TOOLS_BASE=golang:1-trixie
ARG BASE=debian:trixie-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && cp target/release/opless /opless

# Go checks each module against its public checksum.
FROM ${TOOLS_BASE} AS tools
ARG HELM_VERSION=v4.2.0
ARG KUSTOMIZE_VERSION=v5.8.1
ENV CGO_ENABLED=0 GOBIN=/
RUN helm="helm.sh/helm/${HELM_VERSION%%.*}" \
 && go install -ldflags "-s -w -X $helm/internal/version.version=$HELM_VERSION" "$helm/cmd/helm@$HELM_VERSION" \
 && go install -ldflags "-s -w" "sigs.k8s.io/kustomize/kustomize/v5@$KUSTOMIZE_VERSION"

FROM ${BASE} AS observer
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git gpg gpg-agent openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /tmp opless
COPY --from=build /opless /usr/local/bin/opless
COPY --from=tools /helm /kustomize /usr/local/bin/
COPY deploy/observer/opless-commit /usr/local/bin/opless-commit
USER 10001
ENTRYPOINT ["opless-commit"]

# The server is not in the image: Argo CD's repo-server pod mounts it.
FROM ${BASE} AS argocd
COPY --from=build /opless /usr/local/bin/opless
COPY --from=tools /helm /kustomize /usr/local/bin/
COPY deploy/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
USER 999
ENTRYPOINT ["/var/run/argocd/argocd-cmp-server"]
