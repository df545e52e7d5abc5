# Its server waits for an init container: STATUS Init:0/1, phase Pending, until
#   kubectl exec init -c wait -- touch /tmp/go
apiVersion: v1
kind: Pod
metadata:
  name: init
spec:
  initContainers:
    - name: wait
      image: orrery/busybox
      command: [sh, -c, "until test -f /tmp/go; do sleep 1; done; sleep 1"]
  containers:
    - name: main
      image: orrery/hello:v1
