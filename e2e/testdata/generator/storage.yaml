apiVersion: v1
kind: ConfigMap
data: {colour: blue}
binaryData: {logo: AAEC}
---
apiVersion: v1
kind: ConfigMap
immutable: true
data: {colour: blue}
---
apiVersion: v1
kind: Secret
type: kubernetes.io/basic-auth
data: {username: YWRh}
stringData: {password: example}
---
apiVersion: v1
kind: PersistentVolumeClaim
spec:
  accessModes: [ReadWriteOnce, ReadOnlyMany]
  resources: {requests: {storage: 1Gi}}
  storageClassName: slow
  selector: {matchLabels: {disk: none}}
  dataSource: {kind: PersistentVolumeClaim, name: original}
---
apiVersion: v1
kind: PersistentVolume
spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOncePod], hostPath: {path: /data}}
---
apiVersion: v1
kind: PersistentVolume
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteOnce]
  storageClassName: local
  local: {path: /mnt/disk}
  nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{key: disk, operator: Exists}]}]}}
---
apiVersion: v1
kind: PersistentVolume
spec:
  capacity: {storage: 1Gi}
  accessModes: [ReadWriteMany]
  mountOptions: [noatime]
  claimRef: {namespace: default, name: data}
  csi: {driver: disk.example.test, volumeHandle: disk-1, nodeStageSecretRef: {namespace: default, name: login}}
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
provisioner: example.com/disk
parameters: {speed: slow}
volumeBindingMode: WaitForFirstConsumer
allowedTopologies: [{matchLabelExpressions: [{key: zone, values: [east, west]}]}]
