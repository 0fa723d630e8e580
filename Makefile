# The newest tag. Without one, a semantic version that rises with each commit.
UNTAGGED = v0.0.0-$$(git rev-list --count HEAD || echo 0).g$$(git describe --always --dirty --exclude '*')
VERSION ?= $(shell exec 2>/dev/null; git describe --tags --match 'v[0-9]*' --dirty || echo $(UNTAGGED))
VERSION := $(VERSION)
ARCHES ?= amd64 arm64
SEEDS ?= 1000

# For the function. Lambda's name for amd64 is x86_64.
ARCH = arm64
STACK = dnsd
UPLOAD = deploy/upload.sh dist/function.zip $$($(PACK) sum dist/function.zip | cut -c 1-64) $(BUCKET)
ARCHITECTURE = $(ARCH:amd64=x86_64)
# Version 1 of the AWS CLI does not read AWS_REGION.
ifdef AWS_REGION
export AWS_DEFAULT_REGION = $(AWS_REGION)
endif

# The version is all that a build knows of its checkout, so one commit gives one binary.
GO_BUILD = CGO_ENABLED=0 go build -trimpath -buildvcs=false -tags lambda.norpc -ldflags "-s -w -X main.version=$(VERSION)"
PACK = go run ./internal/pack
require = $(if $($(1)),,$(error set $(1), as in: make $(MAKECMDGOALS) $(1)=$(2)))
comma := ,
space := $() $()

.PHONY: build test lint soak check-slow bench zip upload deploy dist image upload-image need-buildx

build:
	$(GO_BUILD) -o bin/dnsd ./cmd/dnsd

test:
	go test ./...

lint:
	go vet -tags external ./...
	golangci-lint run ./...

soak:
	DNSD_SEEDS=$(SEEDS) go test ./internal/faults -run TestSeeds -timeout 0

# The checks that take too long for .ci/run.
check-slow:
	set -e; for check in .ci/slow/*.sh; do echo "== $$check"; bash "$$check"; done

bench:
	go run ./internal/bench $(ARGS)

# The template is inside, so that the zip's checksum covers it too.
zip:
	GOOS=linux GOARCH=$(ARCH:x86_64=amd64) $(GO_BUILD) -o dist/bootstrap ./cmd/dnsd
	$(PACK) dist/function.zip bootstrap=dist/bootstrap function.yaml=deploy/cloudformation/function.yaml
	@rm dist/bootstrap

# What nests the function takes it to be for arm64.
upload:
	$(if $(filter arm64,$(ARCH)),,$(error make upload is for arm64 only; leave ARCH out))
	@$(MAKE) --no-print-directory zip >&2
	@$(UPLOAD)

# Parameters that are not given keep the values that the stack has.
deploy:
	$(call require,ZONE,Z0123456789ABC)
	@$(MAKE) --no-print-directory zip
	@set -e; artifact=$$($(UPLOAD)); \
	aws cloudformation deploy --stack-name $(STACK) --capabilities CAPABILITY_IAM --no-fail-on-empty-changeset \
		--template-file deploy/cloudformation/function.yaml --parameter-overrides $$artifact Architecture=$(ARCHITECTURE) \
		ZoneIds=$(subst $(space),$(comma),$(strip $(subst /hostedzone/,,$(subst $(comma), ,$(ZONE))))) $(PARAMETERS) || { \
		aws cloudformation describe-stack-events --stack-name $(STACK) --max-items 50 --output text \
			--query "StackEvents[?ends_with(ResourceStatus, 'FAILED')].[Timestamp, LogicalResourceId, ResourceStatusReason]" >&2; \
		echo "If the stack was new, delete it before you try again: aws cloudformation delete-stack --stack-name $(STACK)" >&2; exit 1; }

bin/nfpm:
	GOBIN="$(CURDIR)/bin" go install github.com/goreleaser/nfpm/v2/cmd/nfpm@v2.48.0

# A tarball, a .deb and an .rpm for each architecture, and their checksums.
dist: bin/nfpm
	rm -rf dist/dnsd_* dist/SHA256SUMS
	set -e; for arch in $(ARCHES); do \
		name=dnsd_$(VERSION)_linux_$$arch; \
		GOOS=linux GOARCH=$$arch $(GO_BUILD) -o dist/$$name/dnsd ./cmd/dnsd; \
		$(PACK) dist/$$name.tar.gz $$name/dnsd=dist/$$name/dnsd \
			$$name/dnsd.service=deploy/systemd/dnsd.service $$name/dnsd.env=deploy/systemd/dnsd.env; \
		for format in deb rpm; do \
			VERSION=$(VERSION) GOARCH=$$arch STAGE=dist/$$name SOURCE_DATE_EPOCH=$$(git log -1 --format=%ct 2>/dev/null || echo 946684800) \
				bin/nfpm package --config deploy/packaging/nfpm.yaml --target dist/$$name.$$format; \
		done; \
		rm -r dist/$$name; \
	done
	$(PACK) sum dist/dnsd_* >dist/SHA256SUMS

need-buildx:
	@docker buildx version >/dev/null 2>&1 || \
		{ echo "The image needs Docker with its buildx plugin (the package docker-buildx or docker-buildx-plugin)." >&2; exit 1; }

image: need-buildx
	docker buildx build --load --build-arg VERSION=$(VERSION) --tag dnsd:$(VERSION) .

upload-image: need-buildx
	$(call require,REPOSITORY,REGISTRY/dnsd)
	docker buildx build $(ARCHES:%=--platform linux/%) --build-arg VERSION=$(VERSION) --tag "$(REPOSITORY):$(VERSION)" --push .
	@echo "Image=$(REPOSITORY):$(VERSION)"
