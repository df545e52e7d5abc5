package timing

import "time"

// The waits of metrics, volumes and the cluster autoscaler.
var (
	UsageWindow  = Wait{20 * time.Second, 3 * time.Second} // the longest that a rate of CPU use is averaged over
	ForcedDetach = Wait{6 * time.Minute, 3 * time.Second}  // after which a disk is taken from a node that is not ready
)
