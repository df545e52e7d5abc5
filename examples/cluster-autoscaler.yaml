# Four pods that request 200m each, for a cluster whose nodes have 500m. Two of them are Pending until a node has been
# added. With fewer pods a node is drained again, one pod at a time, as the budget has it.
#
#   orrery up --nodes 1 --max-nodes 3 --node-capacity cpu=500m --speed 30
#   kubectl apply -f examples/cluster-autoscaler.yaml
#   kubectl get nodes --watch
#   kubectl scale deploy/crowd --replicas 2
#   orrery logs cluster-autoscaler; orrery trace deploy/crowd
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crowd
spec:
  replicas: 4
  selector:
    matchLabels: {app: crowd}
  template:
    metadata:
      labels: {app: crowd}
    spec:
      containers:
      - name: hello
        image: orrery/hello:v1
        resources:
          requests: {cpu: 200m}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crowd
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: crowd}
