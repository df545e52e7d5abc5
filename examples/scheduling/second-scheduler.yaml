# Asks for another scheduler. It is Pending, without even an event, until
#   sh examples/scheduling/second-scheduler.sh
apiVersion: v1
kind: Pod
metadata:
  name: second-scheduler
spec:
  schedulerName: shell
  containers:
    - name: main
      image: orrery/hello:v1
