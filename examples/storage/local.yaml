# A claim of the default class gets a folder on whichever node its first pod is given. The data outlives the pod, and
# holds every later pod to that node.
#
#   kubectl apply -f examples/storage/local.yaml
#   orrery trace pvc/diary
#   kubectl delete pod -l app=diary && kubectl logs deploy/diary     one line for each pod so far
#
# Stop that node with "orrery node stop", delete the pod with --force, and ask "orrery why deploy/diary".
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: diary
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: diary
spec:
  selector:
    matchLabels: {app: diary}
  template:
    metadata:
      labels: {app: diary}
    spec:
      terminationGracePeriodSeconds: 1
      containers:
      - name: main
        image: orrery/busybox
        command: [sh, -c, 'echo "$HOSTNAME was here" >> /data/diary; cat /data/diary; sleep 1000000']
        volumeMounts:
        - {name: data, mountPath: /data}
      volumes:
      - name: data
        persistentVolumeClaim: {claimName: diary}
