# A static pod is a file on a node, and not an object to apply. Its kubelet runs it with no API server or scheduler:
#   orrery node exec node-1 -- sh -c 'cat >/etc/kubernetes/manifests/stand-in.yaml' <examples/static-pod.yaml
# For a simulated node, copy it to private/nodes/node-1/etc/kubernetes/manifests in the cluster's folder.
#
# That is how kubeadm starts a control plane before there is one. It writes four such files, for etcd, kube-apiserver,
# kube-controller-manager and kube-scheduler, and upgrades them by writing them again. The pods that
# "kubectl get pods -n kube-system" then shows are mirrors: delete one, and nothing stops.
#
# Orrery's control plane is plain processes. This file has the shape of kubeadm's, around a web server.
apiVersion: v1
kind: Pod
metadata:
  name: stand-in # the mirror is stand-in-node-1
  namespace: kube-system
  labels:
    tier: control-plane
spec:
  hostNetwork: true # a pod network comes later, and needs the API server
  priorityClassName: system-node-critical
  volumes: # it can use no ConfigMap or Secret, so its certificates and data are folders of the node
    - name: data
      hostPath:
        path: /var/lib/stand-in
        type: DirectoryOrCreate
  containers:
    - name: main
      image: orrery/hello:v1
      volumeMounts:
        - name: data
          mountPath: /www
      livenessProbe:
        httpGet:
          host: 127.0.0.1
          port: 80
