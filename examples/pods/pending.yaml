# Requests more CPU than any node has, so the scheduler gives it no node: STATUS Pending.
apiVersion: v1
kind: Pod
metadata:
  name: pending
spec:
  containers:
    - name: main
      image: orrery/hello:v1
      resources:
        requests:
          cpu: "1000"
