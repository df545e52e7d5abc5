# Has to share a node with a cache. It is Pending until
#   kubectl run cache --image=orrery/hello:v1 --labels=app=cache
apiVersion: v1
kind: Pod
metadata:
  name: pod-affinity
spec:
  affinity:
    podAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        - topologyKey: kubernetes.io/hostname
          labelSelector:
            matchLabels:
              app: cache
  containers:
    - name: main
      image: orrery/hello:v1
