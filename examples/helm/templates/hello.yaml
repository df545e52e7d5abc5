apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      app: {{ .Release.Name | quote }}
  template:
    metadata:
      labels:
        app: {{ .Release.Name | quote }}
    spec:
      containers:
      - name: hello
        image: {{ .Values.image.repository }}:{{ .Values.image.tag }}
        readinessProbe:
          httpGet: {port: 80}
          periodSeconds: 1
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}
spec:
  selector:
    app: {{ .Release.Name | quote }}
  ports:
  - port: {{ .Values.service.port }}
    targetPort: 80
