apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: appservice-operator}
webhooks:
  - name: default.demo.example.com
    rules:
      - {apiGroups: [demo.example.com], apiVersions: [v1alpha1], resources: [appservices], operations: [CREATE, UPDATE]}
    clientConfig:
      service: {namespace: appservice-system, name: appservice-operator, path: /mutate-demo-example-com-v1alpha1-appservice}
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: appservice-operator}
webhooks:
  - name: validate.demo.example.com
    rules:
      - {apiGroups: [demo.example.com], apiVersions: [v1alpha1], resources: [appservices], operations: [CREATE, UPDATE]}
    clientConfig:
      service: {namespace: appservice-system, name: appservice-operator, path: /validate-demo-example-com-v1alpha1-appservice}
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
