# The newest tag. Without one, a semantic version that rises with each commit.
UNTAGGED = v0.0.0-$$(git rev-list --count HEAD || echo 0).g$$(git describe --always --dirty --exclude '*')
VERSION ?= $(shell exec 2>/dev/null; git describe --tags --match 'v[0-9]*' --dirty || echo $(UNTAGGED))
VERSION := $(VERSION)
ARCHES ?= amd64 arm64
SEEDS ?= 1000

GO_BUILD = CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$(VERSION)"
SHA256SUM = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)
require = $(if $($(1)),,$(error set $(1), as in: make $(MAKECMDGOALS) $(1)=$(2)))

.PHONY: build test lint soak bench dist image upload-packages upload-image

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

bin/nfpm:
	GOBIN="$(CURDIR)/bin" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# A tarball, a .deb and an .rpm for each architecture, and their checksums.
dist: bin/nfpm
	rm -rf dist
	set -e; for arch in $(ARCHES); do \
		name=dnsd_$(VERSION)_linux_$$arch; \
		GOOS=linux GOARCH=$$arch $(GO_BUILD) -o dist/$$name/dnsd ./cmd/dnsd; \
		cp deploy/systemd/dnsd.service deploy/systemd/dnsd.env dist/$$name; \
		tar -C dist --owner=0 --group=0 -czf dist/$$name.tar.gz $$name; \
		for format in deb rpm; do \
			VERSION=$(VERSION) GOARCH=$$arch STAGE=dist/$$name \
				bin/nfpm package --config deploy/packaging/nfpm.yaml --target dist/$$name.$$format; \
		done; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256SUM) dnsd_* >SHA256SUMS

image:
	docker build --build-arg VERSION=$(VERSION) --tag dnsd:$(VERSION) .

# Both uploads end with the parameters that the CloudFormation templates take.
upload-packages:
	$(call require,BUCKET,my-bucket)
	$(MAKE) dist
	aws s3 cp --recursive dist "s3://$(BUCKET)/dnsd/$(VERSION)/"
	@awk '/\.rpm$$/ { print "ArtifactBucket=$(BUCKET) ArtifactKey=dnsd/$(VERSION)/" $$2 " ArtifactSha256=" $$1 }' dist/SHA256SUMS

upload-image:
	$(call require,REPOSITORY,REGISTRY/dnsd)
	docker buildx build $(ARCHES:%=--platform linux/%) --build-arg VERSION=$(VERSION) --tag "$(REPOSITORY):$(VERSION)" --push .
	@echo "Image=$(REPOSITORY):$(VERSION)"
