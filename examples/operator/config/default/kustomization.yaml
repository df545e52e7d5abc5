# The operator in a pod.
resources: [../manager, ../webhook]
