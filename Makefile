VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --dirty 2>/dev/null || echo v0.0.0-dev)
SEEDS ?= 1000

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"

.PHONY: build test lint soak bench

build:
	$(GO_BUILD) -o bin/dnsd ./cmd/dnsd

test:
	go test ./...

lint:
	go vet -tags external ./...
	golangci-lint run ./...

soak:
	DNSD_SEEDS=$(SEEDS) go test ./internal/faults -run TestSeeds -timeout 0

bench:
	go run ./internal/bench $(ARGS)
