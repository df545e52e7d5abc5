# Is slow to start. Its startup probe holds off the liveness probe, which would kill it: READY 0/1, until
#   kubectl exec startup -- touch /tmp/loaded
apiVersion: v1
kind: Pod
metadata:
  name: startup
spec:
  containers:
    - name: main
      image: orrery/hello:v1
      startupProbe:
        exec:
          command: [cat, /tmp/loaded]
        periodSeconds: 3
        failureThreshold: 200
      livenessProbe:
        exec:
          command: [cat, /tmp/loaded]
