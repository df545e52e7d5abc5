# An object of the kind in definition.yaml. It gets three gears by default.
apiVersion: example.com/v1
kind: Bicycle
metadata:
  name: commuter
spec:
  frame: city
