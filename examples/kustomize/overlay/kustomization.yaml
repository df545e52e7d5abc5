# What one environment has otherwise. The ConfigMap's name ends in a hash of its data, so a new greeting rolls the pods.
#
#   kubectl kustomize examples/kustomize/overlay    # what the API server will be sent
#   kubectl apply -k examples/kustomize/overlay
#   kubectl exec deploy/staging-web -- env
resources: [../base]
namePrefix: staging-
labels:
- pairs: {app: staging-web}
  includeSelectors: true
replicas:
- {name: web, count: 2}
configMapGenerator:
- name: settings
  behavior: merge
  literals: [GREETING=rehearsal]
