# Fails at once, and is restarted after longer and longer waits: STATUS CrashLoopBackOff, yet phase Running.
apiVersion: v1
kind: Pod
metadata:
  name: crash-loop
spec:
  containers:
    - name: main
      image: orrery/busybox
      command: [sh, -c, "echo cannot reach the database; exit 1"]
