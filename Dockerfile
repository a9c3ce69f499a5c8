ARG BUILDER=docker.io/library/golang:1.26

# Go cross-compiles, so the builder runs on the host's platform. RUN is in exec
# form, so that a builder image needs no shell.
FROM --platform=$BUILDPLATFORM $BUILDER AS build
WORKDIR /rootfs/tmp
WORKDIR /src
COPY go.mod go.sum ./
RUN ["go", "mod", "download"]
COPY . .
ARG TARGETARCH
ARG VERSION
ENV CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH
ENV GOFLAGS="-trimpath '-ldflags=-s -w -X main.version=$VERSION'"
RUN ["go", "build", "-o", "/rendergate", "./cmd/rendergate"]

FROM scratch
LABEL org.opencontainers.image.title=rendergate org.opencontainers.image.licenses=Apache-2.0
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/ca-certificates.crt
COPY --from=build --chown=65532:65532 /rootfs/ /
COPY --from=build /src/LICENSE /LICENSE
COPY --from=build /rendergate /usr/local/bin/rendergate
ENV HOME=/tmp PATH=/usr/local/bin
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/rendergate"]
