# Volumes that an administrator has written, of a class without a provisioner. One claim gets the smallest that fits,
# and the other stays Pending. A volume that is retained goes to no second claim by itself.
#
#   kubectl apply -f examples/storage/by-hand.yaml
#   kubectl get pv,pvc
#   orrery why pvc/greedy
#   kubectl delete pvc modest; orrery why pv small
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata:
  name: by-hand
provisioner: kubernetes.io/no-provisioner
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: small
spec:
  storageClassName: by-hand
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  hostPath: {path: /srv/small}
---
apiVersion: v1
kind: PersistentVolume
metadata:
  name: large
spec:
  storageClassName: by-hand
  capacity: {storage: 5Gi}
  accessModes: [ReadWriteOnce]
  persistentVolumeReclaimPolicy: Retain
  hostPath: {path: /srv/large}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: modest
spec:
  storageClassName: by-hand
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 500Mi}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: greedy
spec:
  storageClassName: by-hand
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
