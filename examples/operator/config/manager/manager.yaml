apiVersion: apps/v1
kind: Deployment
metadata: {name: appservice-operator, namespace: appservice-system}
spec:
  selector:
    matchLabels: {app: appservice-operator}
  template:
    metadata:
      labels: {app: appservice-operator}
    spec:
      serviceAccountName: appservice-operator
      containers:
        - name: manager
          image: example.test/appservice-operator:dev
          args: [--webhook-cert-path=/certs, "--metrics-bind-address=:8080", "--health-probe-bind-address=:8081"]
          ports:
            - {name: webhooks, containerPort: 9443}
            - {name: metrics, containerPort: 8080}
            - {name: probes, containerPort: 8081}
          readinessProbe:
            httpGet: {path: /readyz, port: probes}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: probes}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 10m, memory: 64Mi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: certs, mountPath: /certs, readOnly: true}
      volumes:
        - name: certs
          secret: {secretName: webhook-cert}
