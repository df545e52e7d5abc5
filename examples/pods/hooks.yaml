# Counts as started when postStart has ended. Once deleted, it serves on during preStop, and only then gets SIGTERM.
apiVersion: v1
kind: Pod
metadata:
  name: hooks
spec:
  terminationGracePeriodSeconds: 60
  containers:
    - name: main
      image: orrery/hello:v1
      lifecycle:
        postStart:
          exec:
            command: [sh, -c, "echo warm >/www/cache"]
        preStop:
          sleep:
            seconds: 30
