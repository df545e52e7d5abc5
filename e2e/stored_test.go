package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/internal/apitest"
	"github.com/orrery-k8s/orrery/internal/local/pki"
	"github.com/orrery-k8s/orrery/internal/local/statedir"
)

// TestStoredClustersOpenWhole opens what the first release of each format left on disk. Never change such an archive:
// add another for a new format. The archive holds:
//
//	cluster/     a paused cluster's directory, with an object of every kind and files on two disks, and without its credentials
//	snapshot.db  a snapshot of the cluster, taken by etcdctl
//	served.json  what that release answered, by path
func TestStoredClustersOpenWhole(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	dir, restored := filepath.Join(scratch, "cluster"), filepath.Join(scratch, "restored")
	env := []string{"ORRERY_DIR=" + dir, "KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "SCRATCH=" + scratch}
	shell(t, `tar -xzof e2e/testdata/stored/format-1.tar.gz -C "$SCRATCH"`, env...)
	orrery(t, "snapshot", "restore", filepath.Join(scratch, "snapshot.db"), "--dir", restored)
	addCredentials(t, dir)

	// Each start of the API server updates these objects. All others stay as they are.
	const renewed = `/configmaps/cluster-info$`
	t.Run("folder", func(t *testing.T) { expectServed(t, dir, renewed) })
	// A restore drops the history and publishes a new CA. One Event was created after the snapshot.
	t.Run("snapshot", func(t *testing.T) {
		expectServed(t, restored, renewed+`|/history|/records|/kube-root-ca|/events/sample-29`)
	})

	t.Cleanup(func() { orrery(t, "down", "--dir", dir) })
	expect(t, shell(t, `orrery up; orrery status -o json; orrery resume
		kubectl create configmap new
		until kubectl exec keeper -- cat /shared/note; do sleep 0.2; done
		until kubectl exec deploy/diary -- cat /data/note; do sleep 0.2; done
		kubectl get node node-3 -o 'jsonpath={.status.capacity.cpu} cores'`, env...),
		`Started 2 nodes on sim`, `still paused`, `"speed": 10,\s+"offline": true`, `^on the network disk`, `^on the local disk`, `^4 cores`)
}

// TestStoredControlPlanesOpenWhole opens a stored cluster that has three control planes and a remote node.
func TestStoredControlPlanesOpenWhole(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	shell(t, `tar -xzof e2e/testdata/stored/format-1-planes.tar.gz -C "$SCRATCH"`, "SCRATCH="+filepath.Dir(dir))
	addCredentials(t, dir)
	t.Cleanup(func() { orrery(t, "down", "--dir", dir) })
	expect(t, kubectlOn(t, dir, `orrery up; orrery node stop control-plane-1; orrery status
		until kubectl get configmap/kept node/node-101 -o yaml; do sleep 0.2; done`),
		`note: by-three`, `^control-plane-3 +running`, `^node-101 +not connected`)
}

// TestStoredVolumesOpenWhole opens format 2, which stores simulated files differently. The cluster has a pod "keeper",
// with a file in each kind of volume.
func TestStoredVolumesOpenWhole(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	shell(t, `tar -xzof e2e/testdata/stored/format-2.tar.gz -C "$SCRATCH"`, "SCRATCH="+filepath.Dir(dir))
	addCredentials(t, dir)
	t.Cleanup(func() { orrery(t, "down", "--dir", dir) })
	expect(t, kubectlOn(t, dir, `orrery up; until kubectl exec keeper -- cat /local/note /network/note /host/note /empty/note; do sleep 0.2; done`),
		`^in local\nin network\nin host\nin empty$`)
}

// TestStoredFileAttributesOpenWhole opens format 3, in which simulated files have modes, owners, times and links. The pod
// "keeper" has a volume with one of each.
func TestStoredFileAttributesOpenWhole(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "cluster")
	shell(t, `tar -xzof e2e/testdata/stored/format-3.tar.gz -C "$SCRATCH"`, "SCRATCH="+filepath.Dir(dir))
	addCredentials(t, dir)
	t.Cleanup(func() { orrery(t, "down", "--dir", dir) })
	expect(t, kubectlOn(t, dir, `orrery up; until kubectl exec keeper -- cat /data/symbolic; do sleep 0.2; done
		kubectl exec keeper -- stat -c '%a %u:%g %Y %h' /data/dir/hard`),
		`^kept WHOLE\n640 1000:2000 1577934240 2$`)
}

// addCredentials gives a stored cluster a CA and a free port.
func addCredentials(t *testing.T, dir string) {
	ca, err := pki.NewCA()
	apitest.Check(t, err)
	apitest.Check(t, os.Mkdir(filepath.Join(dir, "private/pki"), 0o700))
	apitest.Check(t, os.WriteFile(filepath.Join(dir, "private/pki/ca.crt"), ca.Cert, 0o600))
	apitest.Check(t, os.WriteFile(filepath.Join(dir, "private/pki/ca.key"), ca.Key, 0o600))
	other := &statedir.Directory{Dir: t.TempDir()}
	apitest.Check(t, other.Create())
	settings, err := os.ReadFile(filepath.Join(dir, "cluster.json"))
	apitest.Check(t, err)
	settings = regexp.MustCompile(`"port": \d+`).ReplaceAll(settings, fmt.Appendf(nil, `"port": %d`, other.Port))
	apitest.Check(t, os.WriteFile(filepath.Join(dir, "cluster.json"), settings, 0o600))
}

// expectServed starts only an API server, and requests every path in the served.json next to its directory.
func expectServed(t *testing.T, dir, except string) {
	var served map[string]any
	text, err := os.ReadFile(filepath.Join(dir, "../served.json"))
	apitest.Check(t, err)
	apitest.Check(t, json.Unmarshal(text, &served))
	if len(served) < 200 {
		t.Fatalf("only %d answers are stored", len(served))
	}
	terminal := startInTerminal(t, "orrery apiserver", "ORRERY_DIR="+dir)
	apitest.Await(t, "the API server", func() bool { return regexp.MustCompile("serving|orrery: ").MatchString(terminal()) })
	expect(t, terminal(), "serving")
	client := clientOf(t, dir, "test").CoreV1().RESTClient()
	for path, stored := range served {
		if regexp.MustCompile(except).MatchString(path) {
			continue
		}
		var current any
		answer, err := client.Get().RequestURI(path).SetHeader("Accept", "application/json").DoRaw(t.Context())
		if err != nil || json.Unmarshal(answer, &current) != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		if strings.Contains(string(answer), "rbac-defaults") { // a later release may add to its own roles
			delete(stored.(map[string]any)["metadata"].(map[string]any), "resourceVersion")
		}
		if strings.HasSuffix(path, "/records") {
			delete(stored.(map[string]any), "through")
		}
		if lost := missingFrom(current, stored); lost != "" {
			t.Errorf("%s has lost %s", path, lost)
		}
	}
}

// missingFrom describes a value that is in stored, but not at the same place in current. It allows additional fields
// and longer lists.
func missingFrom(current, stored any) string {
	switch stored := stored.(type) {
	case map[string]any:
		fields, _ := current.(map[string]any)
		for name, value := range stored {
			if lost := missingFrom(fields[name], value); lost != "" {
				return "." + name + lost
			}
		}
	case []any:
		items, _ := current.([]any)
		if len(items) < len(stored) {
			return fmt.Sprintf("[%d]", len(items))
		}
		for i, value := range stored {
			if lost := missingFrom(items[i], value); lost != "" {
				return fmt.Sprintf("[%d]%s", i, lost)
			}
		}
	default:
		if current != stored {
			return fmt.Sprintf(": %v, which has become %v", stored, current)
		}
	}
	return ""
}

// TestABackup follows docs/reliability.md.
func TestABackup(t *testing.T) {
	t.Parallel()
	script := `cd; eval "$(orrery env)"; ` + codeBlocks(t, "docs/reliability.md", "sh")[1]
	expect(t, shell(t, script, "ORRERY_DIR="+up(t, "sim", "--nodes", "1")), `"web" deleted`, `successfully rolled out`)
}
