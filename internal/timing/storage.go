package timing

import "time"

// The waits of metrics, volumes and the cluster autoscaler.
var (
	UsageWindow = Wait{20 * time.Second, 3 * time.Second} // the longest that a rate of CPU use is averaged over
)
