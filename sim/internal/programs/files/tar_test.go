package files_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
)

// A member is one file of an archive.
type member struct {
	kind          byte
	name          string
	mode          int64
	uid           int
	link, content string
}

func writeArchive(t *testing.T, members []member) []byte {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, m := range members {
		header := &tar.Header{Typeflag: m.kind, Name: m.name, Mode: m.mode, Uid: m.uid, Linkname: m.link, Size: int64(len(m.content))}
		header.ModTime = time.Unix(1e9, 0)
		check(t, writer.WriteHeader(header))
		_, err := io.WriteString(writer, m.content)
		check(t, err)
	}
	check(t, writer.Close())
	return archive.Bytes()
}

func readArchive(t *testing.T, archive io.Reader) []member {
	var members []member
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return members
		}
		check(t, err)
		content, err := io.ReadAll(reader)
		check(t, err)
		members = append(members, member{header.Typeflag, header.Name, header.Mode, header.Uid, header.Linkname, string(content)})
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// runWithInput runs a script in a new container, with an archive as its standard input.
func runWithInput(t *testing.T, script string, archive []byte) simtest.Result {
	var stdout, stderr simtest.Output
	stdio := kernel.Stdio{In: bytes.NewReader(archive), Out: &stdout, Err: &stderr}
	code, err := simtest.NewContainer(t, simtest.Config()).Exec(t.Context(), []string{"sh", "-c", script}, stdio)
	check(t, err)
	return simtest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: code}
}

func TestTarRoundTrip(t *testing.T) {
	members := []member{
		{kind: tar.TypeDir, name: "d/", mode: 0o2750, uid: 1000},
		{kind: tar.TypeReg, name: "d/a", mode: 0o600, uid: 1000, content: strings.Repeat("\x00\xff\r\n", 5000)},
		{kind: tar.TypeLink, name: "d/b", mode: 0o600, uid: 1000, link: "d/a"},
		{kind: tar.TypeSymlink, name: "d/c", mode: 0o777, link: "../d/a"},
		{kind: tar.TypeReg, name: "d/empty", mode: 0o755},
		{kind: tar.TypeReg, name: "d/" + strings.Repeat("é", 120), mode: 0o644, content: "a long name"},
	}
	for _, flags := range []string{"cf", "czf"} {
		result := runWithInput(t, "tar -xmf - -C /root && cd /root && tar "+flags+" - d", writeArchive(t, members))
		if result.Code != 0 || result.Stderr != "" {
			t.Fatalf("tar %s: exit code %d: %s", flags, result.Code, result.Stderr)
		}
		var archive io.Reader = strings.NewReader(result.Stdout)
		if flags == "czf" {
			var err error
			archive, err = gzip.NewReader(archive)
			check(t, err)
		}
		if got := readArchive(t, archive); !slices.Equal(got, members) {
			t.Errorf("tar %s:\ngot  %.30v\nwant %.30v", flags, got, members)
		}
	}
}

// These are the commands that "kubectl cp" runs, with and without --no-preserve.
func TestKubectlCopy(t *testing.T) {
	archive := writeArchive(t, []member{{kind: tar.TypeReg, name: "new/f", mode: 0o666, uid: 501, content: "hi"}})
	for command, want := range map[string]string{
		"tar -xmf - -C /tmp": "666 501 2\n",
		"tar --no-same-permissions --no-same-owner -xmf - -C /tmp": "644 0 2\n",
	} {
		got := runWithInput(t, command+" && find new/f -mmin -5 -exec stat -c '%a %u %s' {} +", archive)
		if got != (simtest.Result{Stdout: want}) {
			t.Errorf("%s: got %+v, want %q", command, got, want)
		}
	}
	got := readArchive(t, strings.NewReader(simtest.Run(t, "tar cf - /etc/hosts").Stdout))
	if want := []member{{kind: tar.TypeReg, name: "etc/hosts", mode: 0o644, content: simtest.Hosts}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTarStaysInItsDirectory(t *testing.T) {
	archive := writeArchive(t, []member{
		{kind: tar.TypeReg, name: "../a"},
		{kind: tar.TypeReg, name: "/tmp/b"},
		{kind: tar.TypeSymlink, name: "l", link: "/tmp"},
		{kind: tar.TypeReg, name: "l/c"},
	})
	got := runWithInput(t, "mkdir d; tar x -C d; find . -type f", archive)
	if want := "./d/a\n./d/l/c\n./d/tmp/b\n"; got.Stdout != want {
		t.Errorf("got %+v, want %q", got, want)
	}
}
