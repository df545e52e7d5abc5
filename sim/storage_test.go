package sim

import (
	"crypto/sha256"
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"

	corev1 "k8s.io/api/core/v1"
	runtimeapi "k8s.io/cri-api/pkg/apis/runtime/v1"

	"github.com/orrery-k8s/orrery/internal/api/volumeutil"
	"github.com/orrery-k8s/orrery/internal/node/host"
)

const (
	testPodDir   = "/var/lib/kubelet/pods/uid"
	testEmptyDir = testPodDir + "/volumes/kubernetes.io~empty-dir/data"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// startMachine returns a machine that stores its volumes, and the network disk "disk", under a directory. If dir is "",
// they are only in memory. Starting a second machine on the same directory simulates a restart.
func startMachine(t *testing.T, dir string) *Machine {
	options := Options{NodeName: "node-1", NodeIP: netip.MustParseAddr("10.0.0.1"), PodCIDR: netip.MustParsePrefix("10.1.0.0/24")}
	if dir != "" {
		must(t, os.MkdirAll(filepath.Join(dir, "disk"), 0o700))
		options.NodeDir = filepath.Join(dir, "node")
		options.NetworkDir = dir
	}
	m := NewMachine(options)
	t.Cleanup(func() { _ = m.Close() })
	return m
}

type testContainer struct {
	t       *testing.T
	machine *Machine
	id      string
}

// startContainer runs a container that has a path of the node at /data, which is its working directory.
func startContainer(t *testing.T, m *Machine, source string) testContainer {
	t.Helper()
	pod, err := m.RunPodSandbox(t.Context(), &runtimeapi.RunPodSandboxRequest{Config: &runtimeapi.PodSandboxConfig{
		LogDirectory: "/var/log/pods/pod",
		Linux: &runtimeapi.LinuxPodSandboxConfig{
			SecurityContext: &runtimeapi.LinuxSandboxSecurityContext{NamespaceOptions: &runtimeapi.NamespaceOption{}},
		},
	}})
	must(t, err)
	created, err := m.CreateContainer(t.Context(), &runtimeapi.CreateContainerRequest{
		PodSandboxId: pod.PodSandboxId,
		Config: &runtimeapi.ContainerConfig{
			Image: &runtimeapi.ImageSpec{Image: "busybox"}, Command: []string{"sleep", "inf"}, WorkingDir: "/data", LogPath: "0.log",
			Mounts: []*runtimeapi.Mount{{HostPath: source, ContainerPath: "/data"}},
			Linux: &runtimeapi.LinuxContainerConfig{
				SecurityContext: &runtimeapi.LinuxContainerSecurityContext{}, Resources: &runtimeapi.LinuxContainerResources{},
			},
		},
	})
	must(t, err)
	_, err = m.StartContainer(t.Context(), &runtimeapi.StartContainerRequest{ContainerId: created.ContainerId})
	must(t, err)
	return testContainer{t, m, created.ContainerId}
}

func mountNetworkDisk(m *Machine) error {
	return m.MountDisk(host.Disk{Source: volumeutil.NetworkDir + "/disk", Target: testPodDir + "/disk"})
}

// startContainerOnNetworkDisk starts a new machine, and a container on it that mounts the network disk.
func startContainerOnNetworkDisk(t *testing.T, dir string) testContainer {
	t.Helper()
	m := startMachine(t, dir)
	must(t, mountNetworkDisk(m))
	return startContainer(t, m, testPodDir+"/disk")
}

// expect runs a script with set -e, and checks its exit code and its output.
func (c testContainer) expect(script string, code int32, output string) {
	c.t.Helper()
	reply, err := c.machine.ExecSync(c.t.Context(), &runtimeapi.ExecSyncRequest{ContainerId: c.id, Cmd: []string{"sh", "-ec", script}})
	if err != nil || reply.ExitCode != code || string(reply.Stdout) != output {
		c.t.Errorf("%s\ngot %d %.200q and %v, want %d %q", script, reply.GetExitCode(), reply.GetStdout(), err, code, output)
	}
}

func (c testContainer) remove() {
	_, err := c.machine.RemoveContainer(c.t.Context(), &runtimeapi.RemoveContainerRequest{ContainerId: c.id})
	must(c.t, err)
}

const catHasNoSpace = "cat: write error: No space left on device\n"

func TestAVolumeKeepsLargeFilesAndNonUTF8Names(t *testing.T) {
	dir := t.TempDir()
	startContainerOnNetworkDisk(t, dir).expect(
		`seq 400000 >t; mkdir d; mv t d/rows; echo a >"$(printf '\377')"; touch gone; rm gone`, 0, "")
	startContainerOnNetworkDisk(t, dir).expect(`wc -l <d/rows; printf "%s\n" *`, 0, "400000\nd\n\xff\n")
}

func TestAVolumeKeepsModesOwnersTimesAndLinks(t *testing.T) {
	dir := t.TempDir()
	startContainerOnNetworkDisk(t, dir).expect(
		`mkdir d; echo a >d/f; chown 7:8 d/f; chmod 640 d/f; touch -t 200102030405 d/f; ln d/f hard; mv d e; ln -s e/f soft`, 0, "")
	startContainerOnNetworkDisk(t, dir).expect(`stat -L -c '%a %u:%g %h %Y' soft; cat hard`, 0, "640 7:8 2 981173100\na\n")
}

func TestNodesThatShareADiskLoseNoWrite(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	for range 2 {
		c := startContainerOnNetworkDisk(t, dir)
		// The scratch file makes each node compact the log while the other has a file open.
		writers.Go(func() {
			c.expect(`for i in $(seq 50); do echo $i; head -c 60k /dev/zero >scratch; done >>../data/all`, 0, "")
		})
	}
	writers.Wait()
	startContainerOnNetworkDisk(t, dir).expect(`wc -l <all`, 0, "100\n")
	files, _ := os.ReadDir(filepath.Join(dir, "disk"))
	if info, err := files[0].Info(); err != nil || len(files) != 1 || info.Name() != "files.json" || info.Size() > 2<<20 {
		t.Errorf("the host has %v, of which the first is %v", files, info)
	}
}

// limitFileSize makes the host refuse to write beyond an offset in any file, as a full disk does.
func limitFileSize(t *testing.T, size uint64) (restore func()) {
	var old syscall.Rlimit
	must(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: old.Max}))
	restore = func() { must(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }
	t.Cleanup(restore)
	return restore
}

func TestAWriteFailsWhenTheHostsDiskIsFull(t *testing.T) {
	dir := t.TempDir()
	c := startContainerOnNetworkDisk(t, dir)
	// The padding raises the limit above the size of the file that go test writes.
	c.expect(`mkdir padding; for i in $(seq 10); do seq 9999 >padding/$i; done; echo old >note`, 0, "")
	info, err := os.Stat(filepath.Join(dir, "disk/files.json"))
	must(t, err)
	restore := limitFileSize(t, uint64(info.Size()+10))
	c.expect(`echo a new line that does not fit >>note`, 1, "sh: write error: No space left on device\n")
	c.expect(`touch other`, 1, "touch: other: No space left on device\n")
	restore()
	c.expect(`echo later >>note`, 0, "")
	startContainerOnNetworkDisk(t, dir).expect(`ls; cat note`, 0, "note\npadding\nold\nlater\n")
}

// storedSnapshot is a volume in a cluster's directory of format 1.
const storedSnapshot = `{"files":{"d":{"files":{"empty":{},"sub":{"files":{}}}},"note":{"content":"b2xkCg==","dropped":5}}}`

func TestAnInterruptedWriteIsDropped(t *testing.T) {
	dir := t.TempDir()
	startMachine(t, dir)
	torn := storedSnapshot + "\n" + `{"op":"append","file":4,"data":"` + strings.Repeat("eHh4", 100)
	must(t, os.WriteFile(filepath.Join(dir, "disk/files.json"), []byte(torn), 0o600))
	startContainerOnNetworkDisk(t, dir).expect(`echo new >>note`, 0, "")
	startContainerOnNetworkDisk(t, dir).expect(`test -f d/empty; test -d d/sub; cat note`, 0, "old\nnew\n")
}

func TestADamagedVolumeIsNotOverwritten(t *testing.T) {
	for _, damaged := range []string{"", "{", storedSnapshot + "?", storedSnapshot + `{"op":"append","file":99}`} {
		dir := t.TempDir()
		m := startMachine(t, dir)
		name := filepath.Join(dir, "disk/files.json")
		must(t, os.WriteFile(name, []byte(damaged), 0o600))
		err := mountNetworkDisk(m)
		if left, _ := os.ReadFile(name); err == nil || string(left) != damaged {
			t.Errorf("got %v, and the file has %q", err, left)
		}
	}
}

func TestHostPathsOutliveTheKubelet(t *testing.T) {
	dir := t.TempDir()
	m := startMachine(t, dir)
	must(t, m.CheckHostPath("/mnt/a", corev1.HostPathDirectoryOrCreate))
	startContainer(t, m, "/mnt/a").expect(`mkdir b; echo kept >b/note`, 0, "")

	m = startMachine(t, dir)
	must(t, m.CheckHostPath("/mnt/a/b/note", corev1.HostPathFile))
	must(t, m.CheckHostPath("/", corev1.HostPathDirectory))
	startContainer(t, m, "/").expect(`cat mnt/a/b/note; ls var/log/pods`, 0, "kept\npod\n")
}

func TestAHostPathVolumeOfFormat1IsImported(t *testing.T) {
	dir := t.TempDir()
	stored := filepath.Join(dir, "node/volumes", fmt.Sprintf("%x", sha256.Sum256([]byte("/srv/small"))))
	must(t, os.MkdirAll(stored, 0o700))
	must(t, os.WriteFile(filepath.Join(stored, "files.json"), []byte(storedSnapshot), 0o600))
	for _, want := range []string{"old\n", "old\nnew\n"} {
		m := startMachine(t, dir)
		must(t, m.CheckHostPath("/srv/small", corev1.HostPathDirectory))
		must(t, m.MountDisk(host.Disk{Source: "/srv/small", Target: testPodDir + "/disk"}))
		startContainer(t, m, testPodDir+"/disk").expect(`test -f d/empty; test -d d/sub; cat note; echo new >>note`, 0, want)
	}
}

func TestAnEmptyDirLastsAsLongAsItsPod(t *testing.T) {
	dir := t.TempDir()
	for _, want := range []string{"a\n", "a\na\n"} {
		m := startMachine(t, dir)
		must(t, m.MakeVolume(host.Volume{Dir: testEmptyDir}))
		startContainer(t, m, testEmptyDir).expect(`echo a >>note; cat note`, 0, want)
	}
	m := startMachine(t, dir) // the pod was deleted while the kubelet was not running
	if pods := m.List("/var/lib/kubelet/pods"); len(pods) != 1 {
		t.Fatalf("the kubelet finds %v", pods)
	}
	must(t, m.RemoveAll(testPodDir))
	if left, _ := os.ReadDir(filepath.Join(dir, "node/volumes/empty-dirs")); len(left) > 0 {
		t.Errorf("the host still has %v", left)
	}
}

func TestVolumesAndTheNodeHaveLimits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := startMachine(t, "")
		var containers []testContainer
		for i := range 3 {
			must(t, m.MakeVolume(host.Volume{Dir: fmt.Sprint(testEmptyDir, i)}))
			containers = append(containers, startContainer(t, m, fmt.Sprint(testEmptyDir, i)))
			containers[i].expect(`cat /dev/zero >big`, 1, catHasNoSpace)
		}
		c := containers[0]
		c.expect(`head -c 1000 /dev/zero >/tmp/small`, 0, "")
		layer, err := m.LayerUsage(t.Context(), c.id)
		must(t, err)
		if volume := m.DirUsage(testEmptyDir + "0"); volume != 64<<20 || layer != 1000 {
			t.Errorf("the volume has %d bytes, and the writable layer %d", volume, layer)
		}

		// On a full node a container still starts, and removing another one frees space.
		c.expect(`cat /dev/zero >/tmp/big`, 1, catHasNoSpace)
		late := startContainer(t, m, testEmptyDir+"1")
		late.expect(`touch /tmp/file`, 1, "touch: /tmp/file: No space left on device\n")
		c.remove()
		late.expect(`head -c 1m /dev/zero >/tmp/file`, 0, "")

		for _, c := range append(containers, late) {
			c.remove()
		}
		must(t, m.RemoveAll(testPodDir))
		if used := m.filePool.Used(); used > 4096 {
			t.Errorf("%d bytes are still in use", used)
		}
	})
}
