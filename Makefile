# Go and make are all that this needs.

export CGO_ENABLED = 0

# kubectl and crictl learn their own versions from the linker.
K8S_MINOR = $(word 2,$(subst ., ,$(shell go list -m -f '{{.Version}}' k8s.io/kubectl)))
K8S_VERSION = $(patsubst v0.%,v1.%,$(shell go list -m -f '{{.Version}}' k8s.io/kubectl))
STAMP = $(foreach pkg,k8s.io/component-base/version k8s.io/client-go/pkg/version,\
	-X $(pkg).gitVersion=$(K8S_VERSION) -X $(pkg).gitMajor=1 -X $(pkg).gitMinor=$(K8S_MINOR))\
	-X sigs.k8s.io/cri-tools/pkg/version.Version=$(shell go list -m -f '{{.Version}}' sigs.k8s.io/cri-tools)

.PHONY: build demo modules test lint bench

build:
	go build -ldflags '$(STAMP)' -o bin/ ./cmd/orrery ./cmd/kubectl sigs.k8s.io/cri-tools/cmd/crictl

demo: build
	@sh examples/demo.sh

# After this, the tests need no network.
modules:
	go mod download
	go -C examples/operator mod download

# From within its folder, e2e also shows which tests it has to skip.
test: modules
	go test -count=1 $$(go list ./... | grep -v /e2e)
	go -C examples/operator test -count=1 ./internal/...
	cd e2e && go test -count=1 -parallel 4 -timeout 20m

lint:
	golangci-lint run
	cd examples/operator && golangci-lint run

bench:
	go test -run '^$$' -bench . ./...
