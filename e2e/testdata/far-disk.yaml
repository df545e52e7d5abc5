apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: far}
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 1Mi}
---
apiVersion: v1
kind: Pod
metadata: {name: writer}
spec:
  nodeSelector: {kubernetes.io/hostname: node-101}
  containers:
    - name: main
      image: orrery/hello:v1
      volumeMounts: [{name: disk, mountPath: /disk}]
  volumes:
    - name: disk
      persistentVolumeClaim: {claimName: far}
