# May use a node that turns other pods away, and stays when they are driven off:
#   kubectl taint node node-2 dedicated=batch:NoExecute
# A toleration only permits. It is the nodeSelector that sends the pod there.
apiVersion: v1
kind: Pod
metadata:
  name: toleration
spec:
  tolerations:
    - key: dedicated
      value: batch
  nodeSelector:
    kubernetes.io/hostname: node-2
  containers:
    - name: main
      image: orrery/hello:v1
