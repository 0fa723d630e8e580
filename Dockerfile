ARG BUILD_IMAGE=golang:1.26
ARG RUNTIME_IMAGE=scratch

# Go cross-compiles, so no architecture needs an emulator.
FROM --platform=$BUILDPLATFORM $BUILD_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY cmd cmd
COPY internal internal
ARG TARGETARCH
ARG VERSION=v0.0.0-dev
RUN CGO_ENABLED=0 GOARCH=$TARGETARCH go build -trimpath -tags lambda.norpc -ldflags "-s -w -X main.version=$VERSION" -o /dnsd ./cmd/dnsd

FROM $RUNTIME_IMAGE
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /dnsd /usr/bin/dnsd
USER 65532:65532
HEALTHCHECK CMD ["/usr/bin/dnsd", "health"]
ENTRYPOINT ["/usr/bin/dnsd"]
CMD ["run"]
