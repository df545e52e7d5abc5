//go:build !linux

package kubelet

// hostMachine offers nothing: real containers need Linux.
func hostMachine(string) machine { return machine{} }
