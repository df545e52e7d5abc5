# Mounts a ConfigMap that does not exist: STATUS ContainerCreating, and a FailedMount event, until
#   kubectl create configmap pages --from-literal=about=example
apiVersion: v1
kind: Pod
metadata:
  name: failed-mount
spec:
  volumes:
    - name: pages
      configMap:
        name: pages
  containers:
    - name: main
      image: orrery/hello:v1
      volumeMounts:
        - name: pages
          mountPath: /pages
