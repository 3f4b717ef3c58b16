# Two images, built from the top of the repository: `--target argocd` and `--target observer`.
# `--build-context build=DIR` takes the binary DIR/opless, and compiles nothing.
ARG BUILD_BASE=rust:1-trixie
ARG BASE=debian:trixie-slim

FROM ${BUILD_BASE} AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked && cp target/release/opless /opless

FROM ${BASE} AS observer
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates git gpg gpg-agent openssh-client \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --home-dir /tmp opless
COPY --from=build /opless /usr/local/bin/opless
COPY deploy/observer/opless-commit /usr/local/bin/opless-commit
USER 10001
ENTRYPOINT ["opless-commit"]

# The server is not in the image: Argo CD's repo-server pod mounts it.
FROM ${BASE} AS argocd
COPY --from=build /opless /usr/local/bin/opless
COPY deploy/argocd/plugin.yaml /home/argocd/cmp-server/config/plugin.yaml
USER 999
ENTRYPOINT ["/var/run/argocd/argocd-cmp-server"]
