export CGO_ENABLED := 0
export PATH := $(CURDIR)/.tools/bin:$(PATH)
# The shared cache would report findings of other checkouts, at their paths.
export GOLANGCI_LINT_CACHE := $(CURDIR)/.tools/lint-cache

VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
LDFLAGS := -s -w -X github.com/garboard/garboard/internal/buildinfo.release=$(VERSION)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
BENCH ?= .
IMAGE ?= localhost/garboard:$(VERSION)
URL ?= https://github.com/garboard/garboard/releases/download/$(VERSION)
ARCH ?= $(shell go env GOARCH)
ROUNDS ?= 1
# On two cores, a higher rate leaves the bed too little, and slows every start of an API server.
RATE ?= 30
CHURN ?= 100
# How long the bed takes to supply a node, a volume or an image.
LATENESS ?= 0s
POLICY ?= single
EVENTS ?= 200
SEED ?= 1
# The tests on the bed that fit into CI's time on two cores. Only those in DRILLING put a plane under load.
# The others leave the cores mostly idle, so CI runs them on two beds at once, beside the linters.
DRILLING := Resizing|MovesAhead|PoweredOff|OlderOperator|AutoscalerTaints|LocalPlaneReachesWorkers
HOSTING := Tenant|Uninstall|Sleeping|Sidecars|StateIsLost|ClusterAPIMakes
MAINTAINING := ItsOwnName|IsGuarded|EachBlocker|Cordons|NodeDrain|PileUp|LeakedAddr|Tracking|KindOfPool|Doctor
E2E ?= $(DRILLING)|$(HOSTING)|$(MAINTAINING)
# The tests of local planes that make test runs. make test-long runs the others.
QUICK := UpToDelete|Mistake|RoundOfChanges|Configuration|Restored|Format1|Foreground|Guard|MendedFiles|OperatorOfABudget
UNIT := ./api/... ./cmd/... ./hack/... ./internal/...
# The package that has other code on macOS.
PORTABLE := ./internal/gateway

# Tests reach only loopback, so the Kubernetes binaries are fetched before they run.
with-kubernetes = go run ./hack/kubebin 1.33 > /dev/null && GARBOARD_BINARIES="$${GARBOARD_BINARIES:-$$(go run ./hack/kubebin 1.34)}"
# The versions that no package has. Without a network they are built, which takes minutes each.
UNPACKAGED := $(sort $(notdir $(wildcard hack/kubernetes/*)))

.PHONY: build test test-tools test-long race unit soak e2e e2e-drilling e2e-hosting e2e-maintaining e2e-full
.PHONY: testbed upgrades conformance
.PHONY: earlier-kubernetes newest-kubernetes bench bench-bed generate lint dist image release release-test clean

build:
	go build -ldflags '$(LDFLAGS)' -o bin/garboard ./cmd/garboard

test: unit
	go test -count=1 ./test/chart
	$(with-kubernetes) go test -count=1 -timeout 30m ./test/local -run '$(QUICK)'

test-tools: .tools/bin/etcd-3.5 .tools/bin/etcd-3.6

test-long: test-tools
	$(with-kubernetes) go test -count=1 -timeout 60m -parallel 4 ./test/local -skip '$(QUICK)' -policy $(POLICY) -rate $(RATE)
	$(with-kubernetes) go test -count=1 -timeout 30m ./test/soak

soak:
	$(with-kubernetes) go test -count=1 -timeout 0 -v ./test/soak -events $(EVENTS) -seed $(SEED)

unit:
	go test $(UNIT)
	$(if $(PORTABLE),go test -tags portable $(PORTABLE))

race:
	CGO_ENABLED=1 go test -race -short -vet=off -timeout 30m $(UNIT)

e2e-drilling: E2E = $(DRILLING)
e2e-hosting: E2E = $(HOSTING)
e2e-maintaining: E2E = $(MAINTAINING)
e2e-full: E2E = .
e2e-full: CHURN = 1000
e2e-full: LATENESS = 3m
e2e-full: earlier-kubernetes .tools/bin/kube-router .tools/node-1.33 test-tools
e2e e2e-hosting e2e-full: .tools/bin/clusterctl
e2e e2e-drilling e2e-hosting e2e-maintaining e2e-full: newest-kubernetes .tools/bin/whereabouts
	$(with-kubernetes) go test -tags e2e -count=1 -timeout 4h -v ./test/e2e -run '$(E2E)' -rounds $(ROUNDS) -rate $(RATE) -churn $(CHURN) -lateness $(LATENESS) -policy $(POLICY) -record '$(RECORD)'

newest-kubernetes:
	go run ./hack/kubebin $(lastword $(UNPACKAGED))

earlier-kubernetes:
	go run ./hack/kubebin 1.36

testbed: build newest-kubernetes
	go build -o bin/testbed ./test/testbed/explore
	$(with-kubernetes) bin/testbed $(RUN)

upgrades:
	set -e; for minor in $(UNPACKAGED); do go run ./hack/kubebin $$minor; done
	$(with-kubernetes) go test -tags e2e -count=1 -timeout 1h -v ./test/upgrades -rate $(RATE) -policy $(POLICY)

conformance: newest-kubernetes
	hack/build-conformance
	export PATH="$(CURDIR)/.tools/conformance:$$PATH"; \
		go test -tags e2e -count=1 -timeout 90m -v ./test/conformance $(if $(FOCUS),-focus '$(FOCUS)')

bench: .tools/bin/whereabouts .tools/bin/konnectivity-server .tools/bin/konnectivity-agent
	$(with-kubernetes) go test ./test/bench -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 2h

bench-bed: newest-kubernetes
	$(with-kubernetes) go test -tags e2e ./test/e2e -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 1h

.tools/bin/whereabouts: hack/build-tool
	set -e; source=$$(hack/build-tool whereabouts github.com/k8snetworkplumbingwg/whereabouts@v0.9.2 cmd); \
		for crd in "$$source"/doc/crds/whereabouts.*.yaml; do echo ---; cat "$$crd"; done > $@-crds.yaml

.tools/bin/konnectivity-%: hack/build-tool
	hack/build-tool $(@F) sigs.k8s.io/apiserver-network-proxy@v0.37.3 cmd/$*

.tools/bin/kube-router: hack/build-tool
	hack/build-tool $(@F) github.com/cloudnativelabs/kube-router/v2@v2.1.0 cmd/kube-router github.com/docker/go-connections@v0.5.0

# These are the versions of etcd that kubeadm's clusters have.
.tools/bin/etcd-3.5: hack/build-tool
	ALONE=1 hack/build-tool $(@F) go.etcd.io/etcd/server/v3@v3.5.21 ''

.tools/bin/etcd-3.6: hack/build-tool
	ALONE=1 hack/build-tool $(@F) go.etcd.io/etcd/server/v3@v3.6.5 ''

CLUSTER_API := sigs.k8s.io/cluster-api@v1.14.2
# The manifests are those of Cluster API's own release, which kustomize makes.
.tools/bin/clusterctl: hack/build-tool
	hack/build-tool capi-core $(CLUSTER_API) core
	hack/build-tool capi-kubeadm $(CLUSTER_API) bootstrap/kubeadm
	set -e; source=$$(hack/build-tool clusterctl $(CLUSTER_API) cmd/clusterctl); \
		kubectl kustomize "$$source/core/config/default" > $(@D)/capi-core.yaml; \
		kubectl kustomize "$$source/bootstrap/kubeadm/config/default" > $(@D)/capi-kubeadm.yaml; \
		cat "$$source/metadata.yaml" > $(@D)/capi-metadata.yaml

# Workers of an earlier version run these.
.tools/node-1.33:
	micromamba create --yes --prefix $(CURDIR)/$@ --override-channels --channel conda-forge kubernetes-node=1.33.4

generate:
	go tool -modfile hack/tools/go.mod controller-gen object crd paths=./api/... paths=./internal/clusterapi/v1alpha1 output:crd:dir=internal/install/chart/files
	go run ./hack/crd internal/install/chart/files/*controlplane[st]*.yaml

lint:
	go vet -tags e2e ./...
	golangci-lint run

dist:
	set -e; for platform in $(PLATFORMS); do \
		GOOS=$${platform%/*} GOARCH=$${platform#*/} go build -ldflags '$(LDFLAGS)' \
			-o dist/garboard-$${platform%/*}-$${platform#*/} ./cmd/garboard; \
	done
	cd dist && (sha256sum garboard-* 2>/dev/null || shasum -a 256 garboard-*) > SHA256SUMS

image:
	GOOS=linux GOARCH=$(ARCH) go build -ldflags '$(LDFLAGS)' -o dist/image/garboard ./cmd/garboard
	go run ./hack/image $(IMAGE) dist/image/garboard-$(ARCH).tar $(ARCH)=dist/image/garboard
	@echo "$(IMAGE) is in dist/image/garboard-$(ARCH).tar"

# A release needs a semantic version. A commit with no tag gets one from its hash.
release: VERSION = $(shell git describe --tags --match 'v*' 2>/dev/null || echo v0.0.0-g$$(git rev-parse --short HEAD))
release:
	hack/release '$(VERSION)' '$(IMAGE)' '$(URL)'

release-test: newest-kubernetes
	$(with-kubernetes) go test -tags e2e -count=1 -timeout 30m -v ./test/release

clean:
	rm -rf bin dist
