# A cluster with real containers, for any machine that has Docker. docs/container.md says how to use it.

FROM docker.io/library/golang:1.26-trixie AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make build GO_LDFLAGS='-s -w'

FROM docker.io/library/debian:trixie-slim AS cluster
ARG DEBIAN_FRONTEND=noninteractive
RUN apt-get update && \
    apt-get install -y --no-install-recommends \
        containerd runc containernetworking-plugins busybox-static ca-certificates curl nftables tini && \
    rm -rf /var/lib/apt/lists/*
COPY --from=build /src/bin/ /usr/local/bin/
COPY docker/entrypoint.sh /usr/local/bin/start-cluster
COPY examples /orrery/examples
WORKDIR /orrery
ENV ORRERY_DIR=/var/lib/orrery KUBECONFIG=/var/lib/orrery/kubeconfig
# On a volume, containers can share their image's files. On the container's own overlay, each would need a copy.
VOLUME /var/lib/orrery
# The API server, and the page of "orrery ui".
EXPOSE 16443 8800
ENTRYPOINT ["tini", "--", "start-cluster"]

# For .devcontainer: the same, with the tools to change Orrery's source.
FROM cluster AS devcontainer
RUN apt-get update && \
    apt-get install -y --no-install-recommends git make procps && \
    rm -rf /var/lib/apt/lists/*
COPY --from=build /usr/local/go /usr/local/go
ENV PATH=$PATH:/usr/local/go/bin

# The last stage is the one that "docker build" makes.
FROM cluster
