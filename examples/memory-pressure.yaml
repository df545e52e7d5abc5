# Three Deployments on a node that runs out of memory. An annotation sets the usage that a simulated pod reports.
#
#   orrery up --runtime sim --nodes 1 --node-capacity memory=1Gi --speed 10
#   kubectl apply -f memory-pressure.yaml
#   kubectl wait --for=condition=Available deployment --all
#   kubectl annotate pods -l app=db --overwrite orrery.dev/memory-usage=580Mi
#
# Now db uses the most memory, and has caused the shortage. But db stays within its request, so the kubelet evicts
# cache, which exceeds its request by the most. Try "orrery why deployment/cache" and "orrery why node/node-1".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: db
spec:
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
      annotations: {orrery.dev/memory-usage: 300Mi}
    spec:
      containers:
        - name: main
          image: orrery/hello:v1
          resources:
            requests: {memory: 600Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worker
spec:
  selector:
    matchLabels: {app: worker}
  template:
    metadata:
      labels: {app: worker}
      annotations: {orrery.dev/memory-usage: 250Mi}
    spec:
      containers:
        - name: main
          image: orrery/hello:v1
          resources:
            requests: {memory: 200Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: cache
spec:
  selector:
    matchLabels: {app: cache}
  template:
    metadata:
      labels: {app: cache}
      annotations: {orrery.dev/memory-usage: 170Mi}
    spec:
      containers:
        - name: main
          image: orrery/hello:v1
