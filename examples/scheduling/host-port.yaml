# Each replica takes its node's port 80, so on two nodes the third is Pending.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: host-port
spec:
  replicas: 3
  selector:
    matchLabels:
      app: host-port
  template:
    metadata:
      labels:
        app: host-port
    spec:
      hostNetwork: true # which makes each containerPort a hostPort
      containers:
        - name: main
          image: orrery/hello:v1
          ports:
            - containerPort: 80
