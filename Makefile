MODULES := . examples/service examples/frameworks examples/s3archive internal/trials
POSTGRES := internal/trials/with-postgres
LINT := go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0
EACH = for module in $(MODULES); do (cd $$module && $(1)) || exit 1; done

.PHONY: test test-modules lint trial simulate soak bench fuzz

# Every module's tests, with the race detector and real databases.
test:
	$(POSTGRES) $(MAKE) --no-print-directory test-modules
	@command -v nginx >/dev/null || test -x /usr/sbin/nginx || echo "SKIPPED: the test behind nginx. Install nginx."

test-modules:
	$(call EACH,go test -race -count=1 -timeout 20m ./...)
	go test -count=1 -run AllocatesNothing ./webhook
	go -C internal/trials test -count=1 -run HostileInput ./load

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	$(call EACH,go build ./... && go mod tidy -diff && $(LINT) run ./...)

# The example service under crashes and outages, with 10,000 envelopes.
SEED ?= 1
trial:
	$(POSTGRES) go -C internal/trials test -count=1 -v -timeout 40m -run '^TestTrial$$' ./chaos -full -seed $(SEED)

# Random histories of the inbox against a model, each with its own seed from SEED on.
SQLITE ?= 10000
POSTGRESQL ?= 1000
simulate:
	$(POSTGRES) go -C internal/trials test -count=1 -v -timeout 2h ./simulation -seed $(SEED) -sqlite $(SQLITE) -postgresql $(POSTGRESQL) $(FLAGS)

# A million mixed deliveries over loopback.
soak:
	go -C internal/trials test -count=1 -v -timeout 20m -run '^TestSoak$$' ./load -deliveries 1000000

# Side-by-side benchmarks. docs/performance.md explains the columns.
# BENCH=Inbox picks those of the inbox, and BENCH=InboxGrowth/sqlite some of them.
BENCH ?= .
ROUNDS ?= 21
bench:
	$(POSTGRES) go -C internal/trials test -p 1 -timeout 90m -run '^$$' -bench '$(BENCH)' -benchtime $(ROUNDS)x ./speed ./ledger ./inboxspeed

FUZZTIME ?= 5m
fuzz:
	go test -run '^$$' -fuzz FuzzHeader -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./webhook
	go test -run '^$$' -fuzz FuzzParse -fuzztime $(FUZZTIME) -fuzzminimizetime 1s ./events
