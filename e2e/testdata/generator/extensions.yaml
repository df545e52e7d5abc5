apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
spec:
  group: $NS.example.com
  scope: Namespaced
  names: {plural: widgets, kind: Widget, shortNames: [wd]}
  versions:
  - name: v1
    served: true
    storage: true
    subresources: {status: {}, scale: {specReplicasPath: .spec.count, statusReplicasPath: .status.count}}
    additionalPrinterColumns: [{name: Count, type: integer, jsonPath: .spec.count}]
    schema:
      openAPIV3Schema:
        type: object
        properties:
          spec: {type: object, properties: {count: {type: integer}}, x-kubernetes-validations: [{rule: self.count < 9}]}
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
webhooks:
- name: defaults.example.com
  sideEffects: None
  admissionReviewVersions: [v1]
  clientConfig: {service: {namespace: $NS, name: hooks, path: /mutate}}
  objectSelector: {matchLabels: {hooked: "yes"}}
  rules: [{operations: [CREATE], apiGroups: [example.com], apiVersions: [v1], resources: [widgets]}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
webhooks:
- name: checks.example.com
  sideEffects: NoneOnDryRun
  failurePolicy: Ignore
  admissionReviewVersions: [v1, v1beta1]
  clientConfig: {url: "https://localhost:9443/validate"}
  rules: [{operations: [UPDATE, DELETE], apiGroups: [example.com], apiVersions: ["*"], resources: [widgets, widgets/status]}]
