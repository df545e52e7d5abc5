package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

// In the bodies below, ' stands for ".

func podWith(spec string) string {
	return "{'metadata':{'name':'a'},'spec':{'containers':[{'name':'a','image':'a'}]," + spec + "}}"
}

func containerWith(fields string) string {
	return "{'metadata':{'name':'a'},'spec':{'volumes':[{'name':'v'}],'containers':[{'name':'a','image':'a'," + fields + "}]}}"
}

func workloadWith(spec string) string {
	return "{'metadata':{'name':'a'},'spec':{'selector':{'matchLabels':{'a':'b'}}," +
		"'template':{'metadata':{'labels':{'a':'b'}},'spec':{'containers':[{'name':'a','image':'a'}]}}," + spec + "}}"
}

// Each invalid object, and how each of the causes of its refusal begins. A repeated field overrides the one before.
var invalidObjects = []struct {
	resource, body string
	causes         string
}{
	{"configmaps", "{}", "metadata.name: Required value: name or generateName is required"},
	{"configmaps", "{'metadata':{'name':'A_'}}", `metadata.name: Invalid value: "A_": a lowercase RFC 1123 subdomain`},
	{"configmaps", "{'metadata':{'name':'a','labels':{'a':'b c'}}}", `metadata.labels: Invalid value: "b c"`},
	{"configmaps", "{'metadata':{'name':'a'},'data':{'a/b':''}}", `data[a/b]: Invalid value: "a/b": a valid config key`},
	{"configmaps", "{'metadata':{'name':'a'},'data':{'k':''},'binaryData':{'k':''}}", `data[k]: Invalid value: "k": duplicate of key present in binaryData`},
	{"configmaps", "{'metadata':{'name':'a'},'data':{'k':'" + strings.Repeat("x", 1<<20+1) + "'}}", "[]: Too long: may not be more than 1048576 bytes"},
	{"secrets", "{'metadata':{'name':'a'},'type':'kubernetes.io/tls'}", "data[tls.crt]: Required value | data[tls.key]: Required value"},
	{"secrets", "{'metadata':{'name':'a'},'type':'kubernetes.io/basic-auth'}", "data[username]: Required value | data[password]: Required value"},
	{"secrets", "{'metadata':{'name':'a'},'type':'kubernetes.io/dockerconfigjson','stringData':{'.dockerconfigjson':'x'}}", `data[.dockerconfigjson]: Invalid value: "<secret contents redacted>"`},
	{"events", "{'metadata':{'name':'a'},'involvedObject':{'namespace':'other'}}", `involvedObject.namespace: Invalid value: "other": does not match event.namespace`},
	{"leases", "{'metadata':{'name':'a'},'spec':{'leaseDurationSeconds':0}}", "spec.leaseDurationSeconds: Invalid value: 0: must be greater than 0"},
	{"namespaces", "{'metadata':{'name':'a.b'}}", `metadata.name: Invalid value: "a.b": must not contain dots`},
	{"nodes", "{'metadata':{'name':'a'},'spec':{'taints':[{'key':'a','effect':'No'}]}}", `metadata.taints[0].effect: Unsupported value: "No"`},
	{"nodes", "{'metadata':{'name':'a'},'spec':{'podCIDR':'x'}}", `spec.podCIDRs[0]: Invalid value: "x": must be a valid CIDR value`},

	{"pods", "{'metadata':{'name':'a'}}", "spec.containers: Required value"},
	{"pods", "{'metadata':{'name':'a'},'spec':{'containers':[{}]}}", "spec.containers[0].name: Required value | spec.containers[0].image: Required value"},
	{"pods", podWith("'initContainers':[{'name':'a','image':'a'}]"), `spec.initContainers[0].name: Duplicate value: "a"`},
	{"pods", podWith("'restartPolicy':'Often'"), `spec.restartPolicy: Unsupported value: "Often": supported values: "Always", "OnFailure", "Never"`},
	{"pods", podWith("'dnsPolicy':'x'"), `spec.dnsPolicy: Unsupported value: "x": supported values: "ClusterFirstWithHostNet", "ClusterFirst", "Default", "None"`},
	{"pods", podWith("'nodeSelector':{'a':'!'}"), `spec.nodeSelector: Invalid value: "!"`},
	{"pods", podWith("'hostname':'a.b'"), `spec.hostname: Invalid value: "a.b": must not contain dots`},
	{"pods", podWith("'activeDeadlineSeconds':0"), "spec.activeDeadlineSeconds: Invalid value: 0: must be between 1 and 2147483647, inclusive"},
	{"pods", podWith("'tolerations':[{'key':'a','operator':'Exists','value':'b'}]"), "spec.tolerations[0].operator: Invalid value"},
	{"pods", podWith("'tolerations':[{'key':'a','tolerationSeconds':1}]"), `spec.tolerations[0].effect: Invalid value: "": effect must be 'NoExecute' when`},
	{"pods", podWith("'volumes':[{'name':'a','emptyDir':{},'hostPath':{'path':'/'}}]"), "spec.volumes[0].hostPath: Forbidden: may not specify more than 1 volume type"},
	{"pods", podWith("'volumes':[{'name':'a','hostPath':{'path':'/a/../b'}}]"), `spec.volumes[0].hostPath.path: Invalid value: "/a/../b": must not contain '..'`},
	{"pods", podWith("'volumes':[{'name':'a','configMap':{}}]"), "spec.volumes[0].configMap.name: Required value"},
	{"pods", podWith("'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{}}}"), "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms: Required value: must have at least one node selector term"},
	{"pods", podWith("'affinity':{'nodeAffinity':{'requiredDuringSchedulingIgnoredDuringExecution':{'nodeSelectorTerms':[{'matchExpressions':[{'key':'a','operator':'In'}]}]}}}"), "spec.affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms[0].matchExpressions[0].values: Required value: must be specified when `operator` is 'In' or 'NotIn'"},
	{"pods", containerWith("'name':'A'"), `spec.containers[0].name: Invalid value: "A": a lowercase RFC 1123 label`},
	{"pods", containerWith("'image':' a'"), `spec.containers[0].image: Invalid value: " a": must not have leading or trailing whitespace`},
	{"pods", containerWith("'imagePullPolicy':'x'"), `spec.containers[0].imagePullPolicy: Unsupported value: "x": supported values: "Always", "IfNotPresent", "Never"`},
	{"pods", containerWith("'ports':[{'containerPort':70000}]"), "spec.containers[0].ports[0].containerPort: Invalid value: 70000: must be between 1 and 65535, inclusive"},
	{"pods", containerWith("'ports':[{'containerPort':1,'protocol':'tcp'}]"), `spec.containers[0].ports[0].protocol: Unsupported value: "tcp": supported values: "SCTP", "TCP", "UDP"`},
	{"pods", containerWith("'env':[{'name':'a=b'}]"), `spec.containers[0].env[0].name: Invalid value: "a=b"`},
	{"pods", containerWith("'volumeMounts':[{'name':'x','mountPath':'/x'}]"), `spec.containers[0].volumeMounts[0].name: Not found: "x"`},
	{"pods", containerWith("'volumeMounts':[{'name':'v','mountPath':'/x','subPath':'../y'}]"), `spec.containers[0].volumeMounts.subPath: Invalid value: "../y": must not contain '..'`},
	{"pods", containerWith("'resources':{'requests':{'cpu':'2'},'limits':{'cpu':'1'}}"), `spec.containers[0].resources.requests: Invalid value: "2": must be less than or equal to cpu limit of 1`},
	{"pods", containerWith("'resources':{'requests':{'cpu':'-1'}}"), `spec.containers[0].resources.requests[cpu]: Invalid value: "-1": must be greater than or equal to 0`},
	{"pods", containerWith("'resources':{'requests':{'cpus':'1'}}"), `spec.containers[0].resources.requests[cpus]: Invalid value: "cpus": must be a standard resource type | spec.containers[0].resources.requests[cpus]: Invalid value: "cpus": must be a standard resource for`},
	{"pods", containerWith("'resources':{'requests':{'example.com/gpu':'1'}}"), "spec.containers[0].resources.limits: Required value: Limit must be set"},
	{"pods", "{'metadata':{'name':'a','finalizers':['foo']},'spec':{'containers':[{'name':'a','image':'a'}]}}", `metadata.finalizers[0]: Invalid value: "foo": name is neither a standard finalizer name`},
	{"pods", containerWith("'livenessProbe':{}"), "spec.containers[0].livenessProbe: Required value: must specify a handler type"},
	{"pods", containerWith("'livenessProbe':{'tcpSocket':{'port':1},'successThreshold':2}"), "spec.containers[0].livenessProbe.successThreshold: Invalid value: 2: must be 1"},

	{"deployments", workloadWith("'replicas':-1"), "spec.replicas: Invalid value: -1: must be greater than or equal to 0"},
	{"deployments", workloadWith("'selector':null"), "spec.selector: Required value | spec.template.metadata.labels: Invalid value"},
	{"deployments", workloadWith("'selector':{'matchLabels':{'c':'d'}}"), "spec.template.metadata.labels: Invalid value: {\"a\":\"b\"}: `selector` does not match template `labels`"},
	{"deployments", workloadWith("'template':{'spec':{'restartPolicy':'Never'}}"), `spec.template.spec.restartPolicy: Unsupported value: "Never": supported values: "Always"`},
	{"deployments", workloadWith("'strategy':{'type':'Recreate','rollingUpdate':{}}"), "spec.strategy.rollingUpdate: Forbidden: may not be specified when strategy `type` is 'Recreate'"},
	{"deployments", workloadWith("'strategy':{'type':'Canary'}"), "spec.strategy: Unsupported value"},
	{"deployments", workloadWith("'strategy':{'rollingUpdate':{'maxSurge':0,'maxUnavailable':'0%'}}"), "spec.strategy.rollingUpdate.maxUnavailable: Invalid value: \"0%\": may not be 0 when `maxSurge` is 0"},
	{"deployments", workloadWith("'strategy':{'rollingUpdate':{'maxUnavailable':'101%'}}"), `spec.strategy.rollingUpdate.maxUnavailable: Invalid value: "101%": must not be greater than 100%`},
	{"deployments", workloadWith("'strategy':{'rollingUpdate':{'maxSurge':'1'}}"), `spec.strategy.rollingUpdate.maxSurge: Invalid value: "1": a valid percent string`},
	{"deployments", workloadWith("'minReadySeconds':600"), "spec.progressDeadlineSeconds: Invalid value: 600: must be greater than minReadySeconds"},
	{"replicasets", workloadWith("'minReadySeconds':-1"), "spec.minReadySeconds: Invalid value: -1: must be greater than or equal to 0"},
}

func (c target) testValidation(t *testing.T) {
	t.Parallel()
	client, namespace := c.client(t)
	for _, invalid := range invalidObjects {
		path := "/api/v1/namespaces/" + namespace + "/"
		switch invalid.resource {
		case "nodes", "namespaces":
			path = "/api/v1/"
		case "deployments", "replicasets":
			path = "/apis/apps/v1/namespaces/" + namespace + "/"
		case "leases":
			path = "/apis/coordination.k8s.io/v1/namespaces/" + namespace + "/"
		}
		err := client.CoreV1().RESTClient().Post().AbsPath(path+invalid.resource).SetHeader("Content-Type", "application/json").
			Body([]byte(strings.ReplaceAll(invalid.body, "'", `"`))).Do(t.Context()).Error()
		var got []string
		if status, ok := err.(apierrors.APIStatus); ok && apierrors.IsInvalid(err) {
			for _, cause := range status.Status().Details.Causes {
				got = append(got, fmt.Sprintf("%s: %s", cause.Field, cause.Message))
			}
		}
		if want := strings.Split(invalid.causes, " | "); !slices.EqualFunc(got, want, strings.HasPrefix) {
			t.Errorf("%s %.200s\n got %q (%v)\nwant %q", invalid.resource, invalid.body, got, err, want)
		}
	}
}
