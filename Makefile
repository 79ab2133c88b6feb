GO ?= go

.PHONY: build demo test lint

build:
	$(GO) build -o bin/epochseal ./cmd/epochseal

demo: build
	bin/epochseal demo

# The race detector needs a C compiler; without one the tests run without it.
RACE := $(if $(filter 1,$(shell $(GO) env CGO_ENABLED)),-race)

test:
	$(GO) test $(RACE) ./...

lint:
	golangci-lint run ./...

# Needs weed, the SeaweedFS server, on PATH.
.PHONY: test-s3
test-s3:
	EPOCHSEAL_TEST_S3=1 $(GO) test -count=1 -run SeaweedFS ./persistence

# 10,000 stations for an hour of simulated time. make test runs the first seconds.
.PHONY: test-scale
test-scale:
	EPOCHSEAL_TEST_SCALE=1 $(GO) test -count=1 -v -run ManyStationsOnASlowChain ./actors

# Flags go in ARGS, as in: make bench ARGS='-rows seal,verify -size 0.1'. The kafka row needs Java 17 and Maven.
.PHONY: bench
bench:
	@$(GO) run ./testkit/bench $(ARGS)

# The rules must give the same roots without the AVX-512 kernel, in 32 bits and on Arm.
# Needs an x86-64 Linux host with qemu-aarch64 on PATH.
RULES := $(addprefix ./internal/,canon aggregate merkle multisha window)
.PHONY: test-portable
test-portable:
	$(GO) test -tags purego $(RULES)
	GOARCH=386 $(GO) test $(RULES)
	GOARCH=arm64 $(GO) test -exec qemu-aarch64 $(RULES)
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 30m -skip WholeProduct ./testkit/portable

# Cross-builds the whole binary four times.
.PHONY: test-portable-full
test-portable-full: test-portable
	EPOCHSEAL_TEST_PORTABLE=1 $(GO) test -count=1 -timeout 2h -run WholeProduct ./testkit/portable

# Rewrites the SHA-256 kernel from internal/multisha/generate.
.PHONY: generate
generate:
	$(GO) generate ./internal/multisha

# Needs the RPC URL of a MultiChain node in EPOCHSEAL_TEST_MULTICHAIN.
.PHONY: test-multichain
test-multichain:
	$(GO) test -count=1 -v -run ContractOnRealNode ./internal/ledger
# Every schedule of crashes and faults; `make test` tries a sample under the race detector.
.PHONY: test-simulation
test-simulation:
	EPOCHSEAL_TEST_SIMULATION=1 $(GO) test -count=1 -v -run "TestSimulated|TestOldSnapshots" ./actors ./persistence

# Real processes on Apache Kafka and SeaweedFS. Needs Java 17, Maven and weed on PATH.
.PHONY: test-cluster
test-cluster:
	EPOCHSEAL_TEST_CLUSTER=1 $(GO) test -count=1 -v -timeout 30m -run TestCluster ./internal/cluster
# The page's checks need Node.js 20 or later, and test-web needs chromium on PATH.
WEB := internal/web
.PHONY: lint-web test-web receipt-checker
$(WEB)/node_modules: $(WEB)/package-lock.json
	cd $(WEB) && npm ci --no-audit --no-fund && touch node_modules

lint-web: $(WEB)/node_modules
	cd $(WEB) && npm run --silent lint

test-web: build $(WEB)/node_modules
	cd $(WEB) && npm run --silent test

# Rewrites docs/receipt-checker.html from internal/web/static.
receipt-checker:
	EPOCHSEAL_UPDATE_GOLDEN=1 $(GO) test -count=1 -run CommittedReceiptChecker ./$(WEB)
# Refreshes docs/performance.md and its plots.
.PHONY: evaluate
evaluate:
	@$(GO) run ./testkit/evaluate -docs docs $(ARGS)

.PHONY: test-memory
test-memory:
	$(GO) run ./testkit/bench -rows memory -size 0.2 -memory 128 -repeat 1 -strict

# Needs Java 17 and Maven. The compiler's warnings are errors too.
.PHONY: lint-java
lint-java:
	mvn --batch-mode --quiet --file testkit/bench/streams compile checkstyle:check

# Seals real weather files, from the folder that EPOCHSEAL_TESTDATA names, and a decompression bomb.
.PHONY: test-data
test-data:
	$(GO) test -count=1 -run '^TestSeal|Bomb' ./cmd/epochseal ./internal/input
# The Kafka suite on Apache Kafka. Needs Java 17 and, to fetch the jars once, Maven.
.PHONY: test-kafka
test-kafka:
	EPOCHSEAL_TEST_KAFKA=1 $(GO) test -count=1 ./internal/kafka

# kill -9 of the real binary, 100 times in run and 100 times in seal.
.PHONY: test-kill
test-kill:
	EPOCHSEAL_TEST_KILL=1 $(GO) test -count=1 -v -parallel 4 ./internal/killtest
