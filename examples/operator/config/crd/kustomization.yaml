resources: [bases/demo.example.com_appservices.yaml]
