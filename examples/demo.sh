#!/bin/sh
# Takes a Deployment to Running on a throwaway cluster, shows who did what, and cleans up. "make demo" runs it.
set -eu
cd "$(dirname "$0")/.."
PATH=${ORRERY_BIN:-$PWD/bin}:$PATH
scratch=$(mktemp -d)
export ORRERY_DIR="$scratch/cluster" KUBECACHEDIR="$scratch/kubectl"
trap 'show orrery down --purge; rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

show orrery up --offline
eval "$(orrery env)"
show kubectl apply -f examples/deployment.yaml
show kubectl rollout status deployment/web --timeout=60s
show kubectl get deployments,replicasets,pods -o wide

printf '\nNo component called another. Each saw a change in the API, and wrote back:\n'
show orrery trace deployment/web
