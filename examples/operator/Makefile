# Needs Go, and a kubectl whose current context is the cluster that you mean.

export CGO_ENABLED = 0

IMG ?= example.test/appservice-operator:dev
ENABLE_WEBHOOKS ?= true
WEBHOOK_PORT ?= 9443
METRICS_PORT ?= 8080

NAMESPACE = appservice-system
PROGRAM = bin/$(shell go env GOOS)/appservice-operator
CERTS = config/webhook/certs
CONTROLLER_GEN = go run sigs.k8s.io/controller-tools/cmd/controller-gen@v0.23.0

.PHONY: build generate test test-e2e install run image deploy uninstall

# The program's name is its User-Agent, and so its name in the API server's log.
build:
	go build -ldflags '-s -w' -o $(PROGRAM) ./cmd

generate:
	$(CONTROLLER_GEN) object crd rbac:roleName=appservice-operator paths=./... output:crd:dir=config/crd/bases

test:
	go test ./internal/...

# The operator must be running for the cluster in TEST_KUBECONFIG.
test-e2e:
	@test -n "$$TEST_KUBECONFIG" || { echo "set TEST_KUBECONFIG to the kubeconfig of a disposable cluster" >&2; exit 1; }
	go test -count=1 -ldflags '-s -w' ./test/e2e

install:
	kubectl apply -k config/crd
	kubectl apply -k config/rbac
	kubectl wait --for=condition=Established --timeout=1m crd/appservices.demo.example.com

# An API server that is not on this host cannot call 127.0.0.1: there, use ENABLE_WEBHOOKS=false.
run: build $(CERTS)/tls.crt
ifeq ($(ENABLE_WEBHOOKS),true)
	kubectl kustomize config/host | sed 's|127.0.0.1:9443|127.0.0.1:$(WEBHOOK_PORT)|' | kubectl apply -f -
endif
	exec $(PROGRAM) --as system:serviceaccount:$(NAMESPACE):appservice-operator --leader-election-namespace $(NAMESPACE) \
		--metrics-bind-address 127.0.0.1:$(METRICS_PORT) \
		$(if $(filter true,$(ENABLE_WEBHOOKS)),--webhook-cert-path $(CERTS) --webhook-host 127.0.0.1 --webhook-port $(WEBHOOK_PORT))

image:
	GOOS=linux go build -ldflags '-s -w' -o bin/linux/appservice-operator ./cmd
	go run ./hack/image bin/linux/appservice-operator '$(IMG)' $(shell go env GOARCH) >bin/image.tar

deploy: install $(CERTS)/tls.crt
	kubectl kustomize config/default | sed 's|example.test/appservice-operator:dev|$(IMG)|' | kubectl apply -f -
	kubectl rollout status --timeout=3m -n $(NAMESPACE) deployment/appservice-operator

# The definition goes first, while the operator is still there to remove its finalizers.
uninstall:
	kubectl delete --ignore-not-found --timeout=3m -k config/crd
	kubectl delete --ignore-not-found -f config/webhook/manifests.yaml
	kubectl delete --ignore-not-found --timeout=3m -k config/rbac

$(CERTS)/tls.crt:
	go run ./hack/cert $(CERTS) appservice-operator.$(NAMESPACE).svc
