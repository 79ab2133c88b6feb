GO ?= go
WEB := internal/app/web

.PHONY: build demo dist image-files test test-slow test-race lint lint-web lint-java bench evaluate generate receipt-checker freeze

build:
	$(GO) build -o bin/epochseal ./cmd/epochseal

demo: build
	bin/epochseal demo

# Many tests wait for servers or timers, so more packages run at once than a small machine has cores.
PACKAGES_AT_ONCE ?= 4

# make lint runs go vet. The first two targets use the same flags, so test-slow reuses the results that its variable does not affect.
TEST = $(GO) test -vet=off -p $(PACKAGES_AT_ONCE) -timeout 20m

test:
	$(TEST) ./...

test-slow:
	EPOCHSEAL_TEST_SLOW=1 $(TEST) ./...

# The race detector needs a C compiler. Its runtime would sleep for a second at each exit.
RACED ?= ./...

test-race:
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(TEST) -race $(RACED)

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

CA_BUNDLE ?= $(firstword $(wildcard /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/cert.pem))

# The context of docs/deployment/Dockerfile.
image-files:
	mkdir -p $(DIST)/image/empty
	CGO_ENABLED=0 GOOS=linux $(GO) build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o $(DIST)/image/epochseal ./cmd/epochseal
	chmod 755 $(DIST)/image/epochseal
	install -m 644 $(or $(CA_BUNDLE),$(error name a PEM file of certificate authorities in CA_BUNDLE)) $(DIST)/image/ca-certificates.crt

PYTHON_SCRIPTS := internal/test/registrytest/testdata/generate.py

lint:
	golangci-lint run ./...
	cd internal/base/multisha/generate && golangci-lint run ./...
	shellcheck .ci/run .ci/check-dist cmd/epochseal/testdata/freeze.sh
	ruff check --no-cache --line-length 120 $(PYTHON_SCRIPTS)
	ruff format --no-cache --check --line-length 120 $(PYTHON_SCRIPTS)
	mypy --strict --ignore-missing-imports --no-site-packages --cache-dir /dev/null $(PYTHON_SCRIPTS)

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

freeze: build
	$(if $(RELEASE),,$(error name the release, as in: make freeze RELEASE=v1.2.0))
	cmd/epochseal/testdata/freeze.sh bin/epochseal cmd/epochseal/testdata/release-$(RELEASE)
	EPOCHSEAL_TEST_FREEZE=$(RELEASE) $(GO) test -count=1 -run '^TestReleased' ./cmd/epochseal

# docs/development.md says what each of these suites shows and needs.
.PHONY: test-simulation test-kill test-data test-scale test-memory test-kafka test-s3 test-cluster test-analysis test-deployment
.PHONY: test-web test-web-services test-portable test-portable-full test-macos test-dist test-multichain test-signers test-attesters test-zk

test-simulation:
	EPOCHSEAL_TEST_SIMULATION=1 $(GO) test -count=1 -v -run 'TestSimulated|TestOldSnapshots' ./actors ./persistence

test-kill:
	EPOCHSEAL_TEST_KILL=1 $(GO) test -count=1 -v -parallel 4 ./internal/test/e2e/kill

test-data:
	$(GO) test -count=1 -run '^TestSeal|Bomb' ./cmd/epochseal ./internal/source/file

test-scale:
	EPOCHSEAL_TEST_SCALE=1 $(GO) test -count=1 -v -run ManyStationsOnASlowChain ./actors

test-memory:
	$(GO) run ./testkit/bench -rows bound -size 0.2 -memory 128 -repeat 1 -strict

test-kafka:
	EPOCHSEAL_TEST_KAFKA=1 $(GO) test -count=1 -p 1 ./internal/source/kafka ./internal/app/run

test-s3:
	EPOCHSEAL_TEST_S3=1 $(GO) test -count=1 -run SeaweedFS ./persistence ./cmd/epochseal

test-signers:
	EPOCHSEAL_TEST_SIGNERS=1 $(GO) test -count=1 -timeout 10m -run 'TestReal(Open|Agent|Vault)|Remote|Signer' \
		./internal/archive/keyfile ./actors ./actors/pipeline ./cmd/epochseal

# Beside the attesters' own, these packages have tests that start a witness or a timestamp authority.
ATTESTED := ./actors/pipeline ./cmd/epochseal ./internal/app/run

test-attesters:
	EPOCHSEAL_TEST_ATTESTERS=1 $(GO) test -count=1 -timeout 20m ./internal/ledger/attest/witness ./internal/ledger/attest/rfc3161
	EPOCHSEAL_TEST_ATTESTERS=1 $(GO) test -count=1 -timeout 20m -run 'Witness|Timestamp|Token|Attested|Policy|TrustFiles|Vouches' $(ATTESTED)

test-zk:
	EPOCHSEAL_TEST_ZK=1 $(GO) test -count=1 -timeout 20m -run 'Proving|Constraints|ZeroKnowledge' ./internal/zk ./cmd/epochseal

test-analysis:
	EPOCHSEAL_TEST_ANALYSIS=1 $(GO) test -count=1 -run 'DuckDB|Prometheus|ChangesMeanwhile' ./internal/read/export ./internal/app/metrics

test-cluster:
	EPOCHSEAL_TEST_CLUSTER=1 $(GO) test -count=1 -v -timeout 30m -run TestCluster ./internal/test/e2e/cluster

test-deployment:
	EPOCHSEAL_TEST_DEPLOYMENT=1 $(GO) test -count=1 ./internal/test/e2e/deployment

test-web: build $(WEB)/node_modules
	cd $(WEB) && npm run --silent test

test-web-services: build $(WEB)/node_modules
	EPOCHSEAL_TEST_WEB_SERVICES=1 $(GO) test -count=1 -run RealServices ./$(WEB)

RULES := $(addprefix ./internal/format/,aggregate canon merkle window) ./internal/base/multisha ./testkit/portable/roots

test-portable:
	$(GO) test -tags purego $(RULES)
	GOARCH=386 $(GO) test $(RULES)
	GOARCH=arm64 $(GO) test -exec qemu-aarch64 ./testkit/portable/roots
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 30m -skip WholeProduct ./testkit/portable

test-portable-full: test-portable
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 2h -run WholeProduct ./testkit/portable

test-macos:
	GOOS=darwin GOARCH=arm64 CGO_ENABLED=0 $(GO) vet ./...

test-dist:
	.ci/check-dist

test-multichain:
	$(GO) test -count=1 -v -run ContractOnRealNode ./internal/ledger
