package openapi

import (
	"reflect"
	"slices"
	"strings"
)

// enumerations holds the values of the string types that have only a few, by the name of the Go type. A program
// cannot list a package's constants.
var enumerations = map[string]string{
	"AddressType":                         "FQDN IPv4 IPv6",
	"AppArmorProfileType":                 "Localhost RuntimeDefault Unconfined",
	"CompletionMode":                      "Indexed NonIndexed",
	"ConcurrencyPolicy":                   "Allow Forbid Replace",
	"DNSPolicy":                           "ClusterFirst ClusterFirstWithHostNet Default None",
	"DaemonSetUpdateStrategyType":         "OnDelete RollingUpdate",
	"DeploymentStrategyType":              "Recreate RollingUpdate",
	"HostPathType":                        " BlockDevice CharDevice Directory DirectoryOrCreate File FileOrCreate Socket",
	"IPFamily":                            " IPv4 IPv6",
	"IPFamilyPolicy":                      "PreferDualStack RequireDualStack SingleStack",
	"MountPropagationMode":                "Bidirectional HostToContainer None",
	"NamespacePhase":                      "Active Terminating",
	"NodeInclusionPolicy":                 "Honor Ignore",
	"NodeSelectorOperator":                "DoesNotExist Exists Gt In Lt NotIn",
	"PathType":                            "Exact ImplementationSpecific Prefix",
	"PersistentVolumeAccessMode":          "ReadOnlyMany ReadWriteMany ReadWriteOnce ReadWriteOncePod",
	"PersistentVolumeClaimPhase":          "Bound Lost Pending",
	"PersistentVolumeMode":                "Block Filesystem",
	"PersistentVolumePhase":               "Available Bound Failed Pending Released",
	"PersistentVolumeReclaimPolicy":       "Delete Recycle Retain",
	"PodFSGroupChangePolicy":              "Always OnRootMismatch",
	"PodFailurePolicyAction":              "Count FailIndex FailJob Ignore",
	"PodFailurePolicyOnExitCodesOperator": "In NotIn",
	"PodManagementPolicyType":             "OrderedReady Parallel",
	"PodPhase":                            "Failed Pending Running Succeeded Unknown",
	"PodQOSClass":                         "BestEffort Burstable Guaranteed",
	"PodReplacementPolicy":                "Failed TerminatingOrFailed",
	"PolicyType":                          "Egress Ingress",
	"PreemptionPolicy":                    "Never PreemptLowerPriority",
	"ProcMountType":                       "Default Unmasked",
	"Protocol":                            "SCTP TCP UDP",
	"PullPolicy":                          "Always IfNotPresent Never",
	"RestartPolicy":                       "Always Never OnFailure",
	"ScopeSelectorOperator":               "DoesNotExist Exists In NotIn",
	"SeccompProfileType":                  "Localhost RuntimeDefault Unconfined",
	"ServiceAffinity":                     "ClientIP None",
	"ServiceExternalTrafficPolicy":        "Cluster Local",
	"ServiceInternalTrafficPolicy":        "Cluster Local",
	"ServiceType":                         "ClusterIP ExternalName LoadBalancer NodePort",
	"StatefulSetUpdateStrategyType":       "OnDelete RollingUpdate",
	"SupplementalGroupsPolicy":            "Merge Strict",
	"TaintEffect":                         "NoExecute NoSchedule PreferNoSchedule",
	"TerminationMessagePolicy":            "FallbackToLogsOnError File",
	"TolerationOperator":                  "Equal Exists",
	"URIScheme":                           "HTTP HTTPS",
	"UnhealthyPodEvictionPolicyType":      "AlwaysAllow IfHealthyBudget",
	"UnsatisfiableConstraintAction":       "DoNotSchedule ScheduleAnyway",
	"VolumeBindingMode":                   "Immediate WaitForFirstConsumer",
	"ResourceQuotaScope": "BestEffort CrossNamespacePodAffinity NotBestEffort NotTerminating PriorityClass Terminating " +
		"VolumeAttributesClass",
}

func valuesOf(t reflect.Type) []string {
	if values, ok := enumerations[t.Name()]; ok {
		return strings.Split(values, " ")
	}
	return nil
}

// surprises are the fields whose tags mislead about whether they are required.
var surprises = strings.Fields(`
	AzureFilePersistentVolumeSource.secretNamespace ContainerImage.names ContainerRestartRule.action
	ContainerRestartRuleOnExitCodes.operator ControllerRevision.data EndpointSlice.ports GRPCAction.service
	HorizontalPodAutoscalerStatus.currentMetrics IngressClassParametersReference.scope NetworkPolicySpec.podSelector
	NodeRuntimeHandler.name PodCertificateProjection.keyType PodCertificateProjection.signerName ProjectedVolumeSource.sources
	StatefulSetOrdinals.start StatefulSetSpec.serviceName StatefulSetStatus.availableReplicas TypedLocalObjectReference.apiGroup
	TypedObjectReference.apiGroup core.v1.Event.reportingComponent core.v1.Event.reportingInstance events.v1.Event.metadata
	ClusterRole.rules Role.rules`)

// required goes by the convention that an optional field is left out when it is empty.
func required(t reflect.Type, name, tag string) bool {
	field := modelName(t) + "." + name
	surprising := slices.ContainsFunc(surprises, func(end string) bool { return strings.HasSuffix(field, "."+end) })
	return strings.Contains(tag, ",omit") == surprising
}
