package kubelet

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/kubelet/internal/containerd"
	"github.com/orrery-k8s/orrery/kubelet/internal/linuxhost"
	"github.com/orrery-k8s/orrery/kubelet/internal/poddirs"
	"github.com/orrery-k8s/orrery/kubelet/internal/podstate"
)

// This file connects the kubelet to its container runtime.

// openRuntime chooses between the simulated machine, and containerd on the real one.
func (k *kubelet) openRuntime() error {
	if k.options.isSimulated() {
		k.runtime = k.options.Simulated
		k.host = k.options.Simulated
		k.options.CgroupParent = "/"
		k.dirs = poddirs.Dirs{Root: "/var/lib/kubelet", Logs: "/var/log/pods"}
		return nil
	}
	k.dirs = poddirs.Dirs{Root: k.options.RootDir, Logs: k.options.PodLogDir}
	if !filepath.IsAbs(k.dirs.Root) || !filepath.IsAbs(k.dirs.Logs) {
		return errors.New("real containers need directories for their volumes and their logs, given as absolute paths")
	}
	var err error
	if k.host, err = linuxhost.New(k.dirs.Root, k.options.SharedCgroup); err != nil {
		return err
	}
	k.runtime, err = containerd.New(k.options.RuntimeEndpoint)
	return err
}

// waitForRuntime waits until the runtime answers, and notes its version and its features.
// It returns false if the context ends first.
func (k *kubelet) waitForRuntime(ctx context.Context) bool {
	err := k.RetryWithBackoff(ctx, "reach the container runtime", func() error {
		version, err := k.runtime.Version(ctx, &runtimeapi.VersionRequest{})
		if err != nil {
			return err
		}
		status, err := k.runtime.Status(ctx, &runtimeapi.StatusRequest{})
		if err != nil {
			return err
		}
		k.configs.RuntimeFeatures = status.Features
		k.node.RuntimeFeatures = status.Features
		k.runtimeName = version.RuntimeName
		k.node.RuntimeVersion = version.RuntimeName + "://" + strings.TrimPrefix(version.RuntimeVersion, "v")
		return nil
	})
	if err != nil {
		return false
	}
	if k.options.isSimulated() {
		k.Log.Infof(k.Name, "simulates its containers: no process is started")
	}
	return true
}

// watchRuntime queues a pod when one of its containers or its sandbox exits. This is the job of the PLEG in Kubernetes.
//
// Whenever the watch starts, it queues every pod that the runtime has. While nobody was watching, any of them may have
// exited or been deleted.
func (k *kubelet) watchRuntime(ctx context.Context) {
	enqueue := func(labels map[string]string) {
		if labels[podstate.PodUIDLabel] != "" {
			k.Enqueue(podstate.KeyFromLabels(labels), 0)
		}
	}
	enqueueAll := func() error {
		sandboxes, err := k.runtime.ListPodSandbox(ctx, &runtimeapi.ListPodSandboxRequest{})
		for _, sandbox := range sandboxes.GetItems() {
			enqueue(sandbox.Labels)
		}
		return err
	}
	// This returns only when the context has ended.
	_ = k.RetryWithBackoff(ctx, "watch the container runtime", func() error {
		return k.runtime.WatchExits(ctx, enqueueAll, enqueue)
	})
}
