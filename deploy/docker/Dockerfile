# Two images, built from the root of the checkout:
#
#   docker build -f deploy/docker/Dockerfile --target service -t agent-vault .
#   docker build -f deploy/docker/Dockerfile --target executor -t agent-vault-executor .
#
# A package from scripts/package that is put beside this file is used in place of
# compiling. It must be for the base image's release.
ARG BASE_IMAGE=debian:12-slim

FROM ${BASE_IMAGE} AS package
WORKDIR /src
COPY . .
RUN cp deploy/docker/*.deb /agent-vault.deb 2>/dev/null \
 || { scripts/package && cp build/package/*.deb /agent-vault.deb; }

# For Compose: HAProxy, and /homes, since a new volume takes the owner of what it covers.
FROM ${BASE_IMAGE} AS service
COPY --from=package /agent-vault.deb /tmp/
RUN useradd --uid 10002 --user-group --home-dir /var/lib/agent-vault agent-vault \
 && install -d -o agent-vault -g agent-vault /var/lib/agent-vault /var/cache/agent-vault \
      /homes/gateway /homes/planner /homes/executor /homes/ledger \
 && apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      /tmp/agent-vault.deb curl haproxy \
 && apt-get clean && rm -rf /var/lib/apt/lists/* /tmp/agent-vault.deb
COPY deploy/docker/compose /usr/share/agent-vault/compose
ENV AGENT_VAULT_HOME=/var/lib/agent-vault AGENT_VAULT_CACHE=/var/cache/agent-vault
USER 10002:10002

FROM service AS executor
USER root
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      docker.io mmdebstrap debian-archive-keyring \
 && apt-get clean && rm -rf /var/lib/apt/lists/*
USER 10002:10002
