# A chart is templates and their values. Helm fills them in on your machine, and sends the result to the API server.
#
#   helm install web examples/helm --wait
#   helm upgrade web examples/helm --wait --set image.tag=v2
#   helm rollback web --wait
#   kubectl get secrets        # all that the cluster knows of Helm: one Secret for each revision
#   helm uninstall web
#
# The values also suit the larger chart that Helm starts you off with:
#
#   helm create mine && helm install mine ./mine --wait --values examples/helm/values.yaml
apiVersion: v2
name: hello
version: 1.0.0
