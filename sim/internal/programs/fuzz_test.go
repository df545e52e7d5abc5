package programs_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/orrery-k8s/orrery/sim/internal/kernel"
	"github.com/orrery-k8s/orrery/sim/internal/programs"
	"github.com/orrery-k8s/orrery/sim/internal/simtest"
	"github.com/orrery-k8s/orrery/sim/memfs"
)

const fuzzInput = "b 2 x\na:10:y\n\n-1.5e3\t\xff é\nlast"

// crashDetector looks at what is written, and keeps none of it.
type crashDetector struct{ t *testing.T }

func (d crashDetector) Write(data []byte) (int, error) {
	if strings.Contains(string(data), "crashed because of a bug in the simulator") {
		d.t.Errorf("%s", data)
	}
	return len(data), nil
}

// checkNoCrash runs a command for at most a fifth of a second of the test's clock. The test also fails if a goroutine
// is left after the container has been killed.
func checkNoCrash(t *testing.T, config kernel.Config, command ...string) {
	synctest.Test(t, func(t *testing.T) {
		config.Node = kernel.NewNode(4, 8<<30)
		config.Network = new(simtest.Network).AddPod("10.244.1.2")
		container := kernel.NewContainer(config)
		defer time.Sleep(time.Hour)
		defer container.Kill()
		time.AfterFunc(time.Second/5, container.Kill)
		_, _ = container.Exec(t.Context(), command, kernel.Stdio{In: strings.NewReader(fuzzInput), Err: crashDetector{t}})
	})
}

func fuzzConfig() kernel.Config {
	return simtest.Config(
		memfs.Entry{Path: "/tmp/f", Mode: 0o644, Content: fuzzInput},
		memfs.Entry{Path: "/tmp/d/g", Mode: 0o755, Content: "echo g\n"},
	)
}

func FuzzScripts(f *testing.F) {
	for _, script := range []string{
		`f() { local x=${1:-a} y; echo "${x#?}${x/a/b}${x:1:2}${#x}" $((x++ ? 1<<2 : 0x1f)); }; f b | cat >o 2>&1 & wait`,
		`for i in * ~root {1..3}; do case $i in [a-f]*) continue;; *) [ -n "$i" -a ! -d d ] || break;; esac; done`,
		"trap 'echo $?' EXIT; set -eux; read a b <<-E\n\t$(<f) `pwd`\nE\nprintf '%5s %d\\n' \"$@\" 1; getopts a: o -a1",
		`declare -A m=([k]=v); a=(1 2); a+=(3); [[ ${a[@]: -1} =~ (.) && -v m[k] ]]; ((a[0]--)); let x=1; cat <(echo ${!m[@]})`,
		`echo "${x:-'$( ()(:) )'}"`,
	} {
		f.Add(script)
	}
	f.Fuzz(func(t *testing.T, script string) {
		for _, shell := range []string{"sh", "dash", "bash"} {
			checkNoCrash(t, fuzzConfig(), shell, "-c", script)
		}
	})
}

// FuzzArguments gets a command with a newline between its words.
func FuzzArguments(f *testing.F) {
	for _, command := range []string{
		"awk\n-F:\n/a/,NR>3{a[$1]++;$5=substr($0,2);gsub(/./,\"&&\")}END{for(k in a)printf \"%5s\",k}",
		"sed\n-E\n1,/a/{s/(.)+/\\1&/2;y/a/b/;N;D};$!b",
		"sort\n-t:\n-k2.1,3nr\nf",
		"find\n.\n(\n-name\n[a-f]*\n-o\n-size\n+1k\n)\n-exec\nls\n-l\n{}\n+",
	} {
		f.Add(command)
	}
	f.Fuzz(func(t *testing.T, command string) {
		if words := strings.Split(command, "\n"); programs.Find(words[0]) != nil {
			checkNoCrash(t, fuzzConfig(), words...)
		}
	})
}
