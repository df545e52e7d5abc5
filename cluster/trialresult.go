package cluster

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/moby/sys/atomicwriter"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
)

// A trial takes as long as the rest of "up". So the latest success is remembered, for all clusters on the machine.
// The file is only a cache: if it cannot be read or written, the trial runs again.
const trialResultFile = "/var/cache/orrery/trial.json"

type trialResult struct {
	Fingerprint string          `json:"fingerprint"`
	Snapshotter string          `json:"snapshotter"`
	Checks      []machine.Check `json:"checks"`
}

// fingerprint changes with whatever the outcome of a trial in dir depends on: a program or a library, the file
// system, or the running kernel and its settings, for which the boot ID stands.
func fingerprint(host machine.Host, dir string) string {
	hash := sha256.New()
	bootID, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	var directory syscall.Stat_t
	var fileSystem syscall.Statfs_t
	_, _ = syscall.Stat(dir, &directory), syscall.Statfs(dir, &fileSystem)
	fmt.Fprintln(hash, string(bootID), directory.Dev, fileSystem.Type, fileSystem.Flags)

	var files []string
	for _, program := range slices.AppendSeq(slices.Collect(maps.Values(host.Programs)), maps.Values(host.CNIPlugins)) {
		files = append(append(files, program.Path), program.Libraries...)
	}
	slices.Sort(files)
	for _, path := range slices.Compact(files) {
		if info, err := os.Stat(path); err == nil {
			fmt.Fprintln(hash, path, info.Size(), info.ModTime().UnixNano(), info.Sys().(*syscall.Stat_t).Ino)
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func loadTrialResult(host machine.Host, dir string) (result trialResult, found bool) {
	data, err := os.ReadFile(trialResultFile)
	if err != nil || json.Unmarshal(data, &result) != nil || result.Fingerprint != fingerprint(host, dir) {
		return trialResult{}, false
	}
	return result, true
}

// saveTrialResult remembers a result that found nothing wrong. Any other makes it forget an earlier success of the
// same programs, so that the next command tries again, and notices when the user has fixed the problem.
func saveTrialResult(host machine.Host, dir string, result trialResult) {
	if slices.ContainsFunc(result.Checks, func(check machine.Check) bool { return check.Cure != "" || check.Warning != "" }) {
		if _, found := loadTrialResult(host, dir); found {
			_ = os.Remove(trialResultFile)
		}
		return
	}
	result.Fingerprint = fingerprint(host, dir)
	data, _ := json.Marshal(result) // strings always encode
	if os.MkdirAll(filepath.Dir(trialResultFile), 0o755) == nil {
		_ = atomicwriter.WriteFile(trialResultFile, data, 0o644)
	}
}
