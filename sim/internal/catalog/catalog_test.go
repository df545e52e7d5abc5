package catalog

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/internal/local/images"
	"github.com/orrery-k8s/orrery/sim/internal/programs"
)

func TestEveryBuiltinEntryIsValidAndHasItsCommand(t *testing.T) {
	var all Catalog
	files, _ := fs.Glob(builtinFiles, "images/*")
	for _, file := range files {
		data, _ := builtinFiles.ReadFile(file)
		entries, err := parseEntries(file, data)
		if err != nil {
			t.Fatal(err)
		}
		all = append(all, entries...)
	}
	all.link(all)
	if len(all) != len(Builtin()) {
		t.Fatalf("the files have %d entries, and the catalog %d", len(all), len(Builtin()))
	}
	for _, entry := range all {
		image, err := entry.build("latest")
		if err != nil {
			t.Fatal(err)
		}
		if err := entry.validateUser(image); err != nil {
			t.Error(err)
		}
		if command := slices.Concat(image.Entrypoint, image.Cmd); len(entry.Names) > 0 && len(command) > 0 && !image.HasCommand(command[0]) {
			t.Errorf("%s lacks %s", entry.Names[0], command[0])
		}
	}
}

func TestOrrerysImagesHaveTheCommandsOfTheRealOnes(t *testing.T) {
	for name, command := range images.BuiltinCommands {
		if image := Builtin().Find(name); image == nil || !slices.Equal(image.Cmd, command) {
			t.Errorf("%s does not run %q", name, command)
		}
	}
}

func TestEveryProgramUnderAnotherNameIsSimulated(t *testing.T) {
	for _, entry := range Builtin() {
		for _, names := range entry.Programs {
			for _, name := range names {
				if _, simulated, isRenamed := strings.Cut(name, "="); isRenamed && programs.Find(simulated) == nil {
					t.Errorf("there is no program %s", simulated)
				}
			}
		}
	}
}

func TestTags(t *testing.T) {
	const exist = `nginx nginx:1.7.9 nginx:1.14.2 nginx:1.16.1 nginx:1.25-alpine redis:5.0.4 mysql:5.6
		busybox busybox:1.28 busybox:1.28.4 busybox:1.31.1 busybox:1.36 busybox:1.37.0-glibc busybox:stable busybox:musl
		docker.io/library/busybox:1.35 mirror.gcr.io/library/busybox public.ecr.aws/docker/library/alpine:3.20
		registry.k8s.io/busybox registry.k8s.io/busybox:1.27.2 radial/busyboxplus:curl alpine:3 alpine:3.19.1 debian:12-slim
		debian:bookworm ubuntu:22.04 ubuntu:jammy-20240111 curlimages/curl:8.5.0 registry.k8s.io/pause:3.10 k8s.gcr.io/pause:2.0
		gcr.io/google-samples/kubernetes-bootcamp:v1 docker.io/jocatalin/kubernetes-bootcamp:v2 gcr.io/google-samples/hello-app:2.0
		registry.k8s.io/hpa-example registry.k8s.io/goproxy:0.1 registry.k8s.io/e2e-test-images/jessie-dnsutils:1.3`
	for name := range strings.FieldsSeq(exist) {
		if Builtin().Find(name) == nil {
			t.Errorf("%s is not found", name)
		}
	}
	const doNotExist = `nginx:1.91 nginx:1.161 nginx:sometag
		busybox:1.999 busybox:lastest busybox:1x28 alpine:4 ubuntu:22.05 example.com/busybox orrery/hello orrery/hello:v3
		gcr.io/google-samples/kubernetes-bootcamp:v10 gcr.io/google-samples/hello-app stand-in`
	for name := range strings.FieldsSeq(doNotExist) {
		if Builtin().Find(name) != nil {
			t.Errorf("%s is found", name)
		}
	}
}

func TestVersionOfTag(t *testing.T) {
	for tag, want := range map[string]string{
		"latest": "1.29.1", "alpine": "1.29.1", "1": "1.29.1", "1.29": "1.29.1", "1.2": "1.2.0", "1.14.2-alpine": "1.14.2", "v2": "2.0.0",
	} {
		if got := versionOfTag(tag, "1.29.1"); got != want {
			t.Errorf("%s: got %s, want %s", tag, got, want)
		}
	}
}

func TestSimilarName(t *testing.T) {
	for name, want := range map[string]string{
		"ngnix": "nginx", "bussybox": "busybox", "alpnie:3": "alpine", "ubunt": "ubuntu", "example.com/team/debian": "debian",
		"hashicorp/httpecho": "hashicorp/http-echo", "perl": "", "python": "", "node": "", "golang": "", "controller": "", "app": "",
	} {
		if got := Builtin().SimilarName(name); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}
