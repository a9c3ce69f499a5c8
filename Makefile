# docs/development.md describes these targets.

TOOLS := .tools/bin
PACKAGES ?= ./...
# Many tests wait for servers, so more packages than cores run at once.
PACKAGES_AT_ONCE ?= $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)
# test/fleet runs the whole program on many stages, so it covers rendering, git and
# drift. The others have concurrency that it does not reach.
RACE_PACKAGES ?= ./test/fleet $(patsubst %,./internal/%,chartstore cluster memo remotebase server)
# The race detector compiles everything again, so Kubernetes' many types go without optimisation.
RACE_FLAGS := -race -gcflags=all=-dwarf=false -gcflags='k8s.io/...=-dwarf=false -N -l'

# Only the race detector needs cgo. Without it the tests run the program as it is released,
# and link faster: with it, Kustomize's plugin loader calls for the C linker.
HAS_CGO := $(shell go env CGO_ENABLED)
export CGO_ENABLED := 0

.PHONY: build demo test test-plain test-race compile-race quick lint generate tools image dist bench clean

build:
	go build -trimpath -ldflags='-s -w' -o bin/rendergate ./cmd/rendergate

demo: build
	@scripts/demo.sh bin/rendergate

# The two runs go side by side, so that each uses the cores that the other leaves idle.
test:
	@if [ "$(HAS_CGO)" = 1 ]; then $(MAKE) --no-print-directory -j2 test-plain test-race; \
	else $(MAKE) --no-print-directory test-plain && \
	echo 'The race detector needs cgo. Install a C compiler, then run `make test-race`.'; fi

# Tools, tests and lint use the same build flags, so that Helm and client-go
# are compiled once for all three. Vetting is left to `make lint`.
test-plain: tools
	go run ./test/apiserver/share go test -vet=off -p $(PACKAGES_AT_ONCE) -timeout 20m $(PACKAGES)

test-race: tools compile-race
	CGO_ENABLED=1 go test -vet=off $(RACE_FLAGS) -timeout 20m $(RACE_PACKAGES)

# This links nothing and needs no tool, so it can start while the tools are installed.
compile-race:
	CGO_ENABLED=1 go list -export -test $(RACE_FLAGS) $(RACE_PACKAGES) >/dev/null

# Tests the packages in which a file has uncommitted changes.
quick: tools
	@packages=$$(scripts/changed-packages.sh); \
	if [ -n "$$packages" ]; then go test -failfast $$packages; else echo 'No package has uncommitted changes.'; fi

lint:
	@scripts/install-tools.sh golangci-lint
	@unformatted=$$(gofmt -l $$(go list -f '{{.Dir}}' $(PACKAGES))) || exit; \
	if [ -n "$$unformatted" ]; then echo "Run gofmt -w on:"; echo "$$unformatted"; exit 1; fi
	go vet $(PACKAGES)
	$(TOOLS)/golangci-lint run --allow-serial-runners $(PACKAGES)

generate:
	go test ./test/platform -run TestGeneratedFilesAreCurrent -update

tools:
	@scripts/install-tools.sh

image:
	@scripts/build-image.sh

dist:
	@scripts/build-archives.sh

bench: tools
	go run ./test/bench $(BENCH_ARGS)

clean:
	rm -rf bin dist .tools
