# What every environment has.
#
#   kubectl apply -k examples/kustomize/base
resources: [deployment.yaml]
configMapGenerator:
- name: settings
  literals: [GREETING=hello]
