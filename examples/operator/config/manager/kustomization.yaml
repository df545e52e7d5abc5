resources: [manager.yaml, service.yaml]
