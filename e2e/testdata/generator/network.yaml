apiVersion: v1
kind: Service
spec:
  selector: {app: web}
  ports: [{name: http, port: 80, targetPort: http}, {name: dns, port: 53, protocol: UDP, appProtocol: example.com/dns}]
  externalIPs: [192.0.2.1]
  sessionAffinity: ClientIP
  sessionAffinityConfig: {clientIP: {timeoutSeconds: 60}}
---
apiVersion: v1
kind: Service
spec: {type: NodePort, selector: {app: web}, ports: [{port: 80}], ipFamilies: [IPv4], ipFamilyPolicy: PreferDualStack}
---
apiVersion: v1
kind: Service
spec: {type: LoadBalancer, ports: [{port: 443}], externalTrafficPolicy: Local, loadBalancerSourceRanges: [192.0.2.0/24]}
---
apiVersion: v1
kind: Service
spec: {clusterIP: None}
---
apiVersion: v1
kind: Service
spec: {type: ExternalName, externalName: db.example.test}
---
apiVersion: v1
kind: Endpoints
subsets:
- addresses: [{ip: 192.0.2.1, hostname: web-0, nodeName: node-1}, {ip: 192.0.2.2}]
  notReadyAddresses: [{ip: 192.0.2.3}]
  ports: [{name: dns, port: 53, protocol: UDP}, {name: http, port: 80}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {labels: {kubernetes.io/service-name: web}}
addressType: IPv4
endpoints: [{addresses: [192.0.2.1], hostname: web-0, nodeName: node-1, conditions: {ready: true}, hints: {forZones: [{name: east}]}}]
ports: [{name: http, port: 80}, {port: 53, protocol: UDP}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
spec:
  ingressClassName: public
  defaultBackend: {resource: {apiGroup: example.com, kind: Bucket, name: pages}}
  tls: [{hosts: [shop.example.test], secretName: shop}]
  rules:
  - host: "*.example.test"
    http:
      paths:
      - {path: /cart, pathType: Prefix, backend: {service: {name: cart, port: {number: 80}}}}
      - {pathType: ImplementationSpecific, backend: {service: {name: web, port: {name: http}}}}
---
apiVersion: networking.k8s.io/v1
kind: IngressClass
spec:
  controller: example.com/ingress
  parameters: {apiGroup: example.com, kind: Settings, name: public, scope: Namespace, namespace: default}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
spec:
  podSelector: {matchLabels: {app: web}}
  ingress: [{from: [{podSelector: {}, namespaceSelector: {matchLabels: {team: shop}}}], ports: [{port: http}]}]
  egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24, except: [192.0.2.128/25]}}], ports: [{port: 8000, endPort: 8080, protocol: UDP}]}]
