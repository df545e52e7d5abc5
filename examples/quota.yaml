# The range gives each container a request, and the quota has room for two such. The Deployment is accepted all the
# same: it is its ReplicaSet that is refused the third pod.
#
#   kubectl apply -f examples/quota.yaml
#   kubectl -n team get quota,pods
#   orrery why -n team deploy/web
#
# Pause first, and "orrery step -v" shows what LimitRanger and ResourceQuota do with each pod.
apiVersion: v1
kind: Namespace
metadata:
  name: team
---
apiVersion: v1
kind: LimitRange
metadata:
  name: defaults
  namespace: team
spec:
  limits:
  - type: Container
    defaultRequest: {cpu: 100m}
---
apiVersion: v1
kind: ResourceQuota
metadata:
  name: budget
  namespace: team
spec:
  hard: {requests.cpu: 250m}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: team
spec:
  replicas: 3
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: hello
        image: orrery/hello:v1
