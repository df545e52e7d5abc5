# Closes the web servers of service.yaml to all but friends.
#
#   orrery why svc/web --from pod/client
#   kubectl label pod client friend=yes
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: friends-only
spec:
  podSelector:
    matchLabels: {app: web}
  ingress:
  - from:
    - podSelector:
        matchLabels: {friend: "yes"}
    ports:
    - port: http
