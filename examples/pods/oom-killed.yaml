# Uses more memory than its limit, so the kernel kills it: STATUS OOMKilled, exit code 137.
apiVersion: v1
kind: Pod
metadata:
  name: oom-killed
spec:
  restartPolicy: Never
  containers:
    - name: main
      image: orrery/busybox
      command: [sh, -c, "sleep 2; exec tail /dev/zero"] # tail keeps all of a line that never ends
      resources:
        limits:
          memory: 32Mi
