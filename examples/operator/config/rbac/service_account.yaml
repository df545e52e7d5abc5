apiVersion: v1
kind: Namespace
metadata: {name: appservice-system}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: appservice-operator, namespace: appservice-system}
