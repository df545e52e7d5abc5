# The webhooks of an operator on the host. They are ignored while it is stopped, or Ctrl-C would lock every AppService.
resources: [../webhook]
patches:
  - target: {kind: MutatingWebhookConfiguration}
    patch: |
      - {op: remove, path: /webhooks/0/clientConfig/service}
      - {op: add, path: /webhooks/0/clientConfig/url, value: "https://127.0.0.1:9443/mutate-demo-example-com-v1alpha1-appservice"}
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
  - target: {kind: ValidatingWebhookConfiguration}
    patch: |
      - {op: remove, path: /webhooks/0/clientConfig/service}
      - {op: add, path: /webhooks/0/clientConfig/url, value: "https://127.0.0.1:9443/validate-demo-example-com-v1alpha1-appservice"}
      - {op: replace, path: /webhooks/0/failurePolicy, value: Ignore}
