replicaCount: 2
image:
  repository: orrery/hello
  tag: v1
service:
  port: 80
