GO ?= go
WEB := internal/app/web

.PHONY: build demo dist test lint lint-web lint-java bench evaluate generate receipt-checker

build:
	$(GO) build -o bin/epochseal ./cmd/epochseal

demo: build
	bin/epochseal demo

# The race detector needs a C compiler; without one the tests run without it.
RACE := $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

test:
	$(GO) test $(RACE) -timeout 20m ./...

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
DIST ?= dist
SHA256SUM := $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

dist:
	mkdir -p $(DIST)
	set -e; for platform in $(PLATFORMS); do \
		name=epochseal-$(VERSION)-$${platform%/*}-$${platform#*/}; \
		CGO_ENABLED=0 GOOS=$${platform%/*} GOARCH=$${platform#*/} $(GO) build -trimpath \
			-ldflags '-s -w -X main.version=$(VERSION)' -o $(DIST)/$$name/epochseal ./cmd/epochseal; \
		cp -R LICENSE README.md docs $(DIST)/$$name; \
		tar -C $(DIST) -czf $(DIST)/$$name.tar.gz $$name; \
		rm -r $(DIST)/$$name; \
	done
	cd $(DIST) && $(SHA256SUM) epochseal-$(VERSION)-*.tar.gz > SHA256SUMS

lint:
	golangci-lint run ./...
	cd internal/base/multisha/generate && golangci-lint run ./...
	shellcheck .ci/run .ci/check-dist

lint-web: $(WEB)/node_modules
	cd $(WEB) && npm run --silent lint

lint-java:
	mvn --batch-mode --quiet --file testkit/bench/streams compile checkstyle:check

$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci --no-audit --no-fund && touch node_modules

# Flags go in ARGS, as in: make bench ARGS='-rows seal,verify -size 0.1'.
bench:
	@$(GO) run ./testkit/bench $(ARGS)

evaluate:
	@$(GO) run ./testkit/evaluate -docs docs $(ARGS)

generate:
	$(GO) generate ./internal/base/multisha

receipt-checker:
	EPOCHSEAL_UPDATE_GOLDEN=1 $(GO) test -count=1 -run CommittedReceiptChecker ./$(WEB)

# docs/development.md says what each of these suites shows and needs.
.PHONY: test-simulation test-kill test-data test-scale test-memory test-kafka test-s3 test-cluster
.PHONY: test-web test-portable test-portable-full test-dist test-multichain

test-simulation:
	EPOCHSEAL_TEST_SIMULATION=1 $(GO) test -count=1 -v -run 'TestSimulated|TestOldSnapshots' ./actors ./persistence

test-kill:
	EPOCHSEAL_TEST_KILL=1 $(GO) test -count=1 -v -parallel 4 ./internal/test/e2e/kill

test-data:
	$(GO) test -count=1 -run '^TestSeal|Bomb' ./cmd/epochseal ./internal/source/file

test-scale:
	EPOCHSEAL_TEST_SCALE=1 $(GO) test -count=1 -v -run ManyStationsOnASlowChain ./actors

test-memory:
	$(GO) run ./testkit/bench -rows memory -size 0.2 -memory 128 -repeat 1 -strict

test-kafka:
	EPOCHSEAL_TEST_KAFKA=1 $(GO) test -count=1 ./internal/source/kafka

test-s3:
	EPOCHSEAL_TEST_S3=1 $(GO) test -count=1 -run SeaweedFS ./persistence

test-cluster:
	EPOCHSEAL_TEST_CLUSTER=1 $(GO) test -count=1 -v -timeout 30m -run TestCluster ./internal/test/e2e/cluster

test-web: build $(WEB)/node_modules
	cd $(WEB) && npm run --silent test

RULES := $(addprefix ./internal/,aggregate canon merkle multisha window)

test-portable:
	$(GO) test -tags purego $(RULES)
	GOARCH=386 $(GO) test $(RULES)
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 30m -skip WholeProduct ./testkit/portable

test-portable-full: test-portable
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 2h -run WholeProduct ./testkit/portable

test-dist:
	.ci/check-dist

test-multichain:
	$(GO) test -count=1 -v -run ContractOnRealNode ./internal/ledger
