# An autoscaler that cannot work, because its target is a percentage of a request that the pods lack. Try:
#   orrery why hpa/elastic
# and what that suggests. On simulated nodes, an annotation then stands for the load:
#   kubectl annotate pods -l app=elastic --overwrite orrery.dev/cpu-usage=150m
apiVersion: apps/v1
kind: Deployment
metadata:
  name: elastic
spec:
  selector:
    matchLabels:
      app: elastic
  template:
    metadata:
      labels:
        app: elastic
    spec:
      containers:
        - name: main
          image: orrery/hello:v1
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: elastic
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: elastic}
  maxReplicas: 5
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: 50}
