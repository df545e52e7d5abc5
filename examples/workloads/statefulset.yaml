# A StatefulSet with two pods. Each has its own DNS name, and its own volume in which it records every start. Try:
#   kubectl delete pod diary-1; kubectl rollout status statefulset/diary
#   kubectl exec diary-1 -- cat /data/starts
#   kubectl exec diary-0 -- wget -qO- diary-1.diary/starts
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: diary
spec:
  replicas: 2
  serviceName: diary
  selector:
    matchLabels:
      app: diary
  template:
    metadata:
      labels:
        app: diary
    spec:
      containers:
        - name: main
          image: orrery/busybox
          command:
            - sh
            - -c
            - |
              trap 'exit 0' TERM
              echo "$(hostname) started at $(date)" >>/data/starts
              httpd -f -h /data & wait
          volumeMounts:
            - name: data
              mountPath: /data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 10Mi
---
apiVersion: v1
kind: Service
metadata:
  name: diary
spec:
  clusterIP: None
  selector:
    app: diary
  ports:
    - port: 80
