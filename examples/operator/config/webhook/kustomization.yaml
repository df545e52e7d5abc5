# The Makefile makes the certificate. The pod gets it as a Secret, and the API server as each webhook's caBundle.
resources: [manifests.yaml]
secretGenerator:
  - name: webhook-cert
    namespace: appservice-system
    type: kubernetes.io/tls
    files: [certs/tls.crt, certs/tls.key]
replacements:
  - source: {kind: Secret, name: webhook-cert, fieldPath: "data.[tls.crt]"}
    targets:
      - select: {group: admissionregistration.k8s.io}
        fieldPaths: [webhooks.0.clientConfig.caBundle]
        options: {create: true}
