# Every target sets up what it needs, without root, under the user's cache folder.

PREFIX ?= $(HOME)/.local
# Tests that need more than the tools environment: browser (Chromium), ship (a git checkout, downloads).
TAGS ?=

RELEASE := $(shell sed -n 's/^\#\# \([0-9][0-9.]*\).*/\1/p' CHANGELOG.md | head -n 1)
# A build that is not the tagged release also names its commit.
COMMIT := $(filter-out v$(RELEASE),$(shell git describe --tags --always --dirty --match v$(RELEASE) 2>/dev/null))
VERSION ?= $(RELEASE)$(addprefix +,$(COMMIT:v$(RELEASE)-%=%))

GO := scripts/with-go go
STAMP := -X github.com/tfrepl/tfrepl/internal/version.stamped=$(VERSION)
ARCHIVE = tfrepl-$(VERSION)-$(shell $(GO) env GOOS)-$(shell $(GO) env GOARCH)

.PHONY: build run test lint lab notebooks bench install dist clean
.NOTPARALLEL:

build:
	@$(GO) build -ldflags '$(STAMP)' -o bin/ ./cmd/...

run: build
	@bin/tfrepl setup >/dev/null
	@bin/tfrepl $(ARGS)

# Go's cache of results does not see the sources of the binaries that tests run.
test: build
	scripts/with-tools go test -count=1 -timeout 30m -tags '$(TAGS)' ./...

# The linter's cache holds paths, so one that checkouts share fails once another of them is deleted.
lint: export GOLANGCI_LINT_CACHE = $(CURDIR)/bin/lint-cache
lint:
	$(GO) vet -tags browser,ship ./...
	lint=$$(scripts/env lint) && \
		scripts/with-go "$$lint/bin/golangci-lint" run --build-tags browser,ship ./... && \
		"$$lint/bin/shellcheck" scripts/* .ci/run $$(git ls-files '*.sh')
	tools=$$(scripts/env tools) && "$$tools/bin/ruff" check . && "$$tools/bin/mypy" .

# The kernel is registered inside the tools environment, so the user's Jupyter is left alone.
JUPYTER = bin/tfrepl setup >/dev/null && tools=$$(scripts/env tools) && \
	bin/tfkernel install --prefix "$$tools" && PATH="$(CURDIR)/bin:$$tools/bin:$$PATH"

lab: build
	@$(JUPYTER) jupyter lab notebooks $(ARGS)

notebooks: build
	@$(JUPYTER) notebooks/refresh.sh

bench: build
	@openvino=$$(scripts/env openvino) && TFREPL_OPENVINO=$$openvino scripts/with-tools go run ./bench $(ARGS)

install: build
	mkdir -p "$(PREFIX)/bin"
	install bin/tfrepl bin/tfkernel "$(PREFIX)/bin"
	scripts/with-go scripts/stage "$(PREFIX)"
	"$(PREFIX)/bin/tfrepl" setup
	"$(PREFIX)/bin/tfkernel" install
	@case ":$$PATH:" in *":$(PREFIX)/bin:"*) ;; *) echo "Add $(PREFIX)/bin to your PATH." ;; esac

dist:
	rm -rf dist/$(ARCHIVE)
	$(GO) build -trimpath -ldflags '-s -w $(STAMP)' -o dist/$(ARCHIVE)/bin/ ./cmd/...
	scripts/with-go scripts/stage dist/$(ARCHIVE)
	tar -czf dist/$(ARCHIVE).tar.gz -C dist $(ARCHIVE)
	rm -rf dist/$(ARCHIVE)

clean:
	rm -rf bin dist
