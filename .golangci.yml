version: "2"

run:
  build-tags: [hosts]

linters:
  enable: [depguard, errorlint, gocritic, misspell, nilerr, nolintlint, unconvert, unparam, usestdlibvars, wastedassign]
  settings:
    staticcheck:
      # ST1005: Kubernetes' own messages begin with capitals. QF1008: naming an embedded field can be clearer.
      checks: [all, -ST1005, -QF1008, -ST1020, -ST1021, -ST1022]
    depguard:
      rules:
        everywhere:
          deny:
            - {pkg: k8s.io/kubernetes, desc: that is what we are writing}
            - {pkg: k8s.io/apiserver, desc: that is what we are writing}
        operator:
          files: ["**/examples/operator/**"]
          deny:
            - {pkg: github.com/orrery-k8s/orrery, desc: it has to run on any Kubernetes}
        components:
          files: ["**/scheduler/**", "**/controllers/**", "**/kubelet/**", "**/proxy/**", "**/cluster/**", "**/store/**", "${base-path}/internal/**", "!$test", "!**/apitest/**"]
          deny:
            - {pkg: "github.com/orrery-k8s/orrery/store$", desc: only the API server reaches etcd}
        apart:
          files: ["!${base-path}/cmd/**", "!${base-path}/cluster/*.go", "!**/apitest/**", "!**/orrerytest/**", "!$test"]
          deny:
            - {pkg: "github.com/orrery-k8s/orrery/apiserver$", desc: components share nothing but the API}
            - {pkg: "github.com/orrery-k8s/orrery/scheduler$", desc: components share nothing but the API}
            - {pkg: "github.com/orrery-k8s/orrery/controllers$", desc: components share nothing but the API}
            - {pkg: "github.com/orrery-k8s/orrery/kubelet$", desc: components share nothing but the API}
            - {pkg: "github.com/orrery-k8s/orrery/proxy$", desc: components share nothing but the API}
            - {pkg: "github.com/orrery-k8s/orrery/cluster$", desc: components share nothing but the API}
  exclusions:
    presets: [std-error-handling]
    rules:
      - {linters: [staticcheck], text: 'SA1019: .*Endpoint'} # deprecated, and still what most tutorials show

formatters:
  enable: [gofmt, goimports, golines]
  exclusions:
    paths: [_test\.go$] # whose tables read best with a case on each line
  settings:
    golines: {max-len: 140, tab-len: 4, reformat-tags: false}
    goimports:
      local-prefixes: [github.com/orrery-k8s/orrery, example.com/appservice-operator]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
