# Fails its readiness probe, and is not restarted for that: STATUS Running, READY 0/1, until
#   kubectl exec readiness -- touch /www/ready
apiVersion: v1
kind: Pod
metadata:
  name: readiness
spec:
  containers:
    - name: main
      image: orrery/hello:v1
      ports:
        - name: web
          containerPort: 80
      readinessProbe:
        httpGet:
          port: web
          path: /ready
        periodSeconds: 2
