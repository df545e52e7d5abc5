apiVersion: v1
kind: Pod
metadata: {labels: {app: web}, annotations: {note: hello}}
spec:
  schedulerName: nobody
  automountServiceAccountToken: false
  containers:
  - name: web
    image: example.test/web:1
    command: [httpd]
    ports: [{name: http, containerPort: 80}, {containerPort: 53, hostPort: 53, protocol: UDP}]
    resources: {requests: {cpu: 100m, memory: 64Mi}, limits: {memory: 128Mi, example.com/gpu: "1"}}
    env:
    - {name: PLAIN, value: text}
    - {name: FIELD, valueFrom: {fieldRef: {fieldPath: "metadata.labels['app']"}}}
    - {name: SIZE, valueFrom: {resourceFieldRef: {resource: limits.memory, divisor: 1Mi}}}
    - {name: SETTING, valueFrom: {configMapKeyRef: {name: settings, key: colour}}}
    - {name: PASSWORD, valueFrom: {secretKeyRef: {name: login, key: password}}}
    envFrom: [{prefix: A_, configMapRef: {name: settings}}, {secretRef: {name: login}}]
---
apiVersion: v1
kind: Pod
spec:
  schedulerName: nobody
  automountServiceAccountToken: false
  terminationGracePeriodSeconds: 10
  activeDeadlineSeconds: 3600
  initContainers:
  - {name: setup, image: setup}
  - {name: sidecar, image: "proxy:latest", restartPolicy: Always, startupProbe: {grpc: {port: 9000}}}
  containers:
  - name: web
    image: web:1
    livenessProbe: {httpGet: {port: http, httpHeaders: [{name: Accept, value: text/plain}]}, periodSeconds: 5}
    readinessProbe: {tcpSocket: {port: 80}}
    lifecycle: {postStart: {exec: {command: [sync]}}, preStop: {sleep: {seconds: 5}}}
    resizePolicy: [{resourceName: cpu, restartPolicy: NotRequired}]
---
apiVersion: v1
kind: Pod
spec:
  schedulerName: nobody
  automountServiceAccountToken: false
  containers:
  - name: web
    image: web:1
    volumeMounts:
    - {name: scratch, mountPath: /tmp, subPath: web}
    - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
    volumeDevices: [{name: claimed, devicePath: /dev/data}]
  volumes:
  - {name: scratch, emptyDir: {medium: Memory, sizeLimit: 1Mi}}
  - {name: host, hostPath: {path: /var/log, type: Directory}}
  - {name: settings, configMap: {name: settings, items: [{key: colour, path: colour, mode: 256}]}}
  - {name: login, secret: {secretName: login}}
  - {name: claimed, persistentVolumeClaim: {claimName: data}}
  - {name: shared, nfs: {server: files.example.test, path: /export}}
  - {name: driven, csi: {driver: disk.example.test, nodePublishSecretRef: {name: login}}}
  - {name: own, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
  - name: about
    downwardAPI:
      items:
      - {path: labels, fieldRef: {fieldPath: metadata.labels}}
      - {path: cpu, resourceFieldRef: {containerName: web, resource: requests.cpu}}
  - name: all
    projected:
      sources:
      - serviceAccountToken: {path: token, expirationSeconds: 600}
      - secret: {name: login, items: [{key: password, path: password}]}
      - configMap: {name: settings}
---
apiVersion: v1
kind: Pod
metadata: {labels: {app: web, version: one}}
spec:
  automountServiceAccountToken: false
  containers: [{name: web, image: "web:1"}]
  schedulingGates: [{name: example.com/wait}]
  nodeSelector: {disk: fast}
  tolerations: [{key: dedicated, value: web, effect: NoSchedule}, {operator: Exists, effect: NoExecute, tolerationSeconds: 5}]
  topologySpreadConstraints:
  - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: web}}}
  affinity:
    nodeAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
        nodeSelectorTerms: [{matchExpressions: [{key: zone, operator: In, values: [east]}]}]
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 10, preference: {matchFields: [{key: metadata.name, operator: NotIn, values: [node-1]}]}}
    podAntiAffinity:
      requiredDuringSchedulingIgnoredDuringExecution:
      - {topologyKey: zone, labelSelector: {matchLabels: {app: web}}, namespaces: [default]}
      preferredDuringSchedulingIgnoredDuringExecution:
      - {weight: 1, podAffinityTerm: {topologyKey: zone, labelSelector: {}}}
---
apiVersion: v1
kind: Pod
spec:
  schedulerName: nobody
  automountServiceAccountToken: false
  hostname: web
  subdomain: shop
  dnsPolicy: None
  dnsConfig: {nameservers: [192.0.2.53], searches: [example.test], options: [{name: ndots, value: "2"}]}
  hostAliases: [{ip: 192.0.2.1, hostnames: [db.example.test]}]
  readinessGates: [{conditionType: example.com/warm}]
  imagePullSecrets: [{name: registry}]
  os: {name: linux}
  securityContext:
    runAsUser: 1000
    fsGroup: 1000
    supplementalGroups: [5]
    sysctls: [{name: net.ipv4.tcp_syncookies, value: "1"}]
    seccompProfile: {type: RuntimeDefault}
  containers:
  - name: web
    image: web:1
    securityContext:
      allowPrivilegeEscalation: false
      capabilities: {add: [NET_BIND_SERVICE], drop: [ALL]}
      appArmorProfile: {type: Localhost, localhostProfile: web}
