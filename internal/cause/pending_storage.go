package cause

// Ordered is what the cluster autoscaler does about a machine. What comes of it is the kubelet's to tell.
const Ordered Verb = "ordered"

func init() { infinitives[Ordered] = "order" }
