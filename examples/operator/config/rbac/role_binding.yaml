apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: appservice-operator}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: appservice-operator}
subjects:
  - {kind: ServiceAccount, name: appservice-operator, namespace: appservice-system}
