---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: appservice-operator
rules:
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - apps
  resources:
  - deployments
  verbs:
  - create
  - get
  - list
  - patch
  - watch
- apiGroups:
  - demo.example.com
  resources:
  - appservices
  verbs:
  - get
  - list
  - patch
  - watch
- apiGroups:
  - demo.example.com
  resources:
  - appservices/finalizers
  - appservices/status
  verbs:
  - update
