apiVersion: demo.example.com/v1alpha1
kind: AppService
metadata:
  name: hello
spec:
  image: orrery/hello:v1
  replicas: 2
