apiVersion: v1
kind: PodTemplate
template: {metadata: {labels: {app: web}}, spec: {schedulerName: nobody, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: v1
kind: ReplicationController
spec:
  replicas: 0
  selector: {app: web}
  template: {metadata: {labels: {app: web}}, spec: {schedulerName: nobody, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: apps/v1
kind: ReplicaSet
spec:
  replicas: 0
  selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}
  template: {metadata: {labels: {app: web}}, spec: {schedulerName: nobody, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: apps/v1
kind: Deployment
spec:
  replicas: 0
  paused: true
  selector: {matchLabels: {app: web}}
  strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 0, maxUnavailable: 50%}}
  template: {metadata: {labels: {app: web}}, spec: {schedulerName: nobody, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: apps/v1
kind: DaemonSet
spec:
  selector: {matchLabels: {app: web}}
  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}
  template: {metadata: {labels: {app: web}}, spec: {nodeSelector: {disk: none}, containers: [{name: web, image: "web:1"}]}}
---
apiVersion: apps/v1
kind: StatefulSet
spec:
  replicas: 0
  serviceName: web
  selector: {matchLabels: {app: web}}
  updateStrategy: {type: RollingUpdate, rollingUpdate: {partition: 1}}
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "web:1", volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]
---
apiVersion: apps/v1
kind: ControllerRevision
revision: 1
data: {spec: {replicas: 1}}
---
apiVersion: batch/v1
kind: Job
spec:
  suspend: true
  template: {spec: {schedulerName: nobody, restartPolicy: Never, containers: [{name: work, image: "work:1"}]}}
---
apiVersion: batch/v1
kind: Job
spec:
  managedBy: example.com/nobody
  completionMode: Indexed
  completions: 5
  parallelism: 2
  backoffLimitPerIndex: 1
  maxFailedIndexes: 2
  podFailurePolicy:
    rules:
    - {action: FailIndex, onExitCodes: {containerName: work, operator: In, values: [1, 42]}}
    - {action: Ignore, onPodConditions: [{type: DisruptionTarget}]}
  successPolicy: {rules: [{succeededIndexes: "0,2-3", succeededCount: 2}]}
  template: {spec: {schedulerName: nobody, restartPolicy: Never, containers: [{name: work, image: "work:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
spec:
  schedule: "*/5 0 1 1 *"
  timeZone: Europe/Lisbon
  suspend: true
  jobTemplate: {spec: {template: {spec: {schedulerName: nobody, restartPolicy: Never, containers: [{name: work, image: "work:1"}]}}}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
spec: {minAvailable: 50%, selector: {matchLabels: {app: none}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  maxReplicas: 5
  behavior: {scaleDown: {stabilizationWindowSeconds: 60, policies: [{type: Pods, value: 1, periodSeconds: 60}]}}
  metrics:
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 50}}}
  - {type: ContainerResource, containerResource: {name: memory, container: web, target: {type: AverageValue, averageValue: 64Mi}}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: web}
  minReplicas: 2
  maxReplicas: 5
  metrics:
  - {type: External, external: {metric: {name: queue}, target: {type: AverageValue, averageValue: "30"}}}
  - type: Object
    object: {describedObject: {apiVersion: v1, kind: Service, name: web}, metric: {name: hits}, target: {type: Value, value: 2k}}
  - {type: Pods, pods: {metric: {name: packets}, target: {type: AverageValue, averageValue: 1k}}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: other}, maxReplicas: 5, targetCPUUtilizationPercentage: 50}
