// Package cleanup removes what a cluster leaves on the host: processes, cgroups and temporary directories.
//
// A supervisor that stops normally cleans up itself. One that is killed cannot, so the next "orrery up" or "orrery down"
// does it.
package cleanup

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/cluster/internal/process"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// TestPodDirPrefix begins the name of the temporary state directory in which a test pod runs.
const TestPodDirPrefix = ".orrery-trial-"

// Open opens a state directory in order to stop or purge its cluster. Unlike statedir.Open, it accepts a cluster that
// is only half created or has lost its settings. It returns nil if there is nothing to do.
func Open(path string, purge bool) (*statedir.Directory, error) {
	dir, err := statedir.Open(path)
	if !errors.Is(err, statedir.ErrNoCluster) {
		return dir, err
	}
	if !dir.IsClaimed() {
		return nil, nil
	}
	if !purge && dir.Holder(statedir.Supervisor) == 0 && len(dir.Running()) == 0 {
		return nil, nil
	}
	return dir, dir.CheckTrusted()
}

// StopUnsupervised stops a cluster that has no supervisor. With purge, it also removes the cluster's files.
func StopUnsupervised(dir *statedir.Directory, purge bool) error {
	isWritable := dir.CheckWritable() == nil
	if !isWritable && !purge && len(dir.Running()) == 0 {
		return nil // the cluster belongs to root, but it is stopped already
	}
	if err := dir.CheckWritable(); err != nil {
		return err
	}
	lock, err := dir.Lock(statedir.Supervisor) // so that no "orrery up" starts in the meantime
	if err != nil {
		return err
	}
	defer lock.Close()
	if err := RemoveLeftovers(dir); err != nil || !purge {
		return err
	}
	return dir.Purge()
}

// RemoveLeftovers stops the processes that an earlier supervisor has left, and removes their cgroups. It spares the main
// process and the cgroups of the nodes in keep. The caller must hold the supervisor's lock.
func RemoveLeftovers(dir *statedir.Directory, keep ...statedir.Node) error {
	removeCgroups := ownsCgroups(dir) // this comes first, because running processes are evidence of ownership
	waitForStartingProcesses(dir)
	for _, name := range dir.Running() {
		if slices.ContainsFunc(keep, func(n statedir.Node) bool { return dir.MainProcess(n) == name }) {
			continue
		}
		if err := process.Terminate(dir, name); err != nil {
			return err
		}
	}
	if !removeCgroups {
		return errors.Join(removeTestPodDirs(dir), resetNetwork(dir, keep))
	}
	return errors.Join(removeTestPodDirs(dir), ResetNodes(dir, keep...))
}

// waitForStartingProcesses handles a supervisor that was killed just after it started a process. That process has its
// log open, but cannot be found until it has taken its lock.
func waitForStartingProcesses(dir *statedir.Directory) {
	names := slices.Clone(statedir.HostComponents)
	for _, p := range dir.AllControlPlanes() {
		for _, component := range statedir.ControlPlaneComponents {
			names = append(names, p.ProcessName(component))
		}
	}
	for _, n := range dir.Nodes {
		names = append(names, dir.MainProcess(n))
		if dir.Runtime == statedir.Sim {
			names = append(names, statedir.ProcessName("proxy", n.Name()))
		}
	}
	for _, name := range names {
		process.Poll(2*process.GracePeriod, func() bool { return !dir.LogFiles().InUse(name) || dir.Holder(name) != 0 })
	}
}

// ResetNodes removes the state that outlives the nodes' processes, but must not outlive this run of the cluster: their
// cgroups, their network partitions, and their simulated rules. It spares the cgroups and the rules of the nodes in keep.
func ResetNodes(dir *statedir.Directory, keep ...statedir.Node) error {
	if len(keep) == 0 {
		return errors.Join(machine.RemoveCgroups(machine.CgroupRoot(dir)), resetNetwork(dir, keep))
	}
	var errs []error
	for _, n := range dir.Nodes {
		if !slices.Contains(keep, n) {
			errs = append(errs, machine.RemoveCgroups(machine.CgroupParent(dir, n)))
		}
	}
	return errors.Join(errors.Join(errs...), resetNetwork(dir, keep))
}

func resetNetwork(dir *statedir.Directory, keep []statedir.Node) error {
	var errs []error
	if nodeSwitch := dir.RunState().Switch(); nodeSwitch != nil && len(keep) == 0 {
		errs = append(errs, os.RemoveAll(nodeSwitch.Dir))
	}
	for _, n := range dir.Nodes {
		errs = append(errs, dir.RunState().SetPartitioned(n, false))
	}
	return errors.Join(errs...)
}

// removeTestPodDirs removes the directories of test pods whose command was killed before it could remove them.
func removeTestPodDirs(dir *statedir.Directory) error {
	var errs []error
	entries, _ := os.ReadDir(dir.Path(statedir.Run))
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), TestPodDirPrefix) {
			errs = append(errs, removeTestPodDir(dir.Path(statedir.Run, entry.Name())))
		}
	}
	return errors.Join(errs...)
}

func removeTestPodDir(path string) error {
	if (&statedir.Directory{Dir: path}).Holder(statedir.Supervisor) != 0 {
		return nil // the test is still running
	}
	dir, err := Open(path, true)
	if err != nil || dir == nil {
		return err
	}
	return StopUnsupervised(dir, true)
}

// ownsCgroups reports whether the cgroups that are named after a directory's ID belong to that directory. A copy of a
// directory has the same ID, and must not remove the cgroups of the original.
func ownsCgroups(dir *statedir.Directory) bool {
	if dir.IsRecordedDir() || len(dir.Running()) > 0 {
		return true
	}
	return !dir.IsCopy() && !isUsedByKubelet(machine.CgroupRoot(dir))
}

// isUsedByKubelet reports whether any real node's kubelet puts its pods under a cgroup. This finds a running cluster with
// the same ID even if neither directory records where the other one is.
func isUsedByKubelet(cgroup string) bool {
	files, _ := filepath.Glob("/proc/[0-9]*/cmdline") // the pattern is valid
	return slices.ContainsFunc(files, func(file string) bool {
		arguments, _ := os.ReadFile(file) // the process may have exited
		return bytes.Contains(arguments, []byte("\x00--cgroup-root\x00"+cgroup+"/"))
	})
}
