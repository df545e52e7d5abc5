# Ignores SIGTERM. After "kubectl delete pod terminating" it runs on until its grace is over: STATUS Terminating.
apiVersion: v1
kind: Pod
metadata:
  name: terminating
spec:
  terminationGracePeriodSeconds: 60
  containers:
    - name: main
      image: orrery/busybox
      command: [sleep, "86400"]
