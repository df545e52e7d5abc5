# The HorizontalPodAutoscaler and the cluster autoscaler together. Each pod uses all the CPU that its limit allows,
# until you empty the ConfigMap. The load causes more pods to be created. The third pod fits on no
# node, so a node is added. When the load ends, the extra pods and the extra node are removed.
#
#   orrery up --nodes 1 --max-nodes 2 --node-capacity cpu=50m --speed 30
#   kubectl apply -f examples/autoscaling.yaml
#   kubectl top pods; kubectl get hpa,nodes
#   kubectl patch configmap load -p '{"data":{"burn":""}}'
#   orrery trace hpa/burner
apiVersion: v1
kind: ConfigMap
metadata:
  name: load
data:
  burn: "yes"
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: burner
spec:
  selector:
    matchLabels: {app: burner}
  template:
    metadata:
      labels: {app: burner}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: orrery/busybox
        command: [sh, -c, 'while [ -s /load/burn ]; do :; done; exec sleep 1000000']
        resources:
          requests: {cpu: 20m}
          limits: {cpu: 50m}
        volumeMounts:
        - {name: load, mountPath: /load}
      volumes:
      - name: load
        configMap: {name: load}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: burner
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: burner}
  maxReplicas: 3
  metrics:
  - type: Resource
    resource:
      name: cpu
      target: {type: Utilization, averageUtilization: 50}
