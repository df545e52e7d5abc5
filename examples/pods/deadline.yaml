# Runs for longer than it may: phase Failed, reason DeadlineExceeded. Even restartPolicy Always does not bring it back.
apiVersion: v1
kind: Pod
metadata:
  name: deadline
spec:
  activeDeadlineSeconds: 5
  containers:
    - name: main
      image: orrery/hello:v1
