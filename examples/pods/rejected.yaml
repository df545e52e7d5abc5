# Names its node, and so goes past the scheduler. The kubelet counts too: STATUS OutOfcpu, phase Failed.
apiVersion: v1
kind: Pod
metadata:
  name: rejected
spec:
  nodeName: node-1
  containers:
    - name: main
      image: orrery/hello:v1
      resources:
        requests:
          cpu: "1000"
