apiVersion: v1
kind: Service
metadata: {name: appservice-operator, namespace: appservice-system}
spec:
  selector: {app: appservice-operator}
  ports:
    - {name: webhooks, port: 443, targetPort: webhooks}
    - {name: metrics, port: 8080, targetPort: metrics}
