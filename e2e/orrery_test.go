package e2e

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/orrery-k8s/orrery/internal/apitest"
)

// TestOrrery tests what only Orrery has. Each script starts its own cluster, once on each runtime.
func TestOrrery(t *testing.T) {
	onBothRuntimes(t, func(t *testing.T, runtime string) { runScripts(t, "testdata/orrery", runtime) })
}

// onBothRuntimes runs a test in parallel with others, once for each runtime.
func onBothRuntimes(t *testing.T, test func(t *testing.T, runtime string)) {
	t.Parallel()
	for _, runtime := range []string{"sim", "containerd"} {
		t.Run(runtime, func(t *testing.T) {
			t.Parallel()
			if runtime == "containerd" {
				needContainerd(t)
			}
			test(t, runtime)
		})
	}
}

// TestCommandLine tests what does not depend on the runtime.
func TestCommandLine(t *testing.T) {
	t.Parallel()
	runScripts(t, "testdata/cli", "sim")
}

// TestContainerd tests what only real containers can show.
func TestContainerd(t *testing.T) {
	t.Parallel()
	needContainerd(t)
	runScripts(t, "testdata/containerd", "containerd")
}

func runScripts(t *testing.T, dir, runtime string) {
	testscript.Run(t, testscript.Params{
		Dir: dir, Cmds: commands,
		Condition: func(name string) (bool, error) { return name == runtime, nil },
		Setup: func(env *testscript.Env) error {
			setUpScript(env)
			cluster := filepath.Join(env.WorkDir, "cluster")
			env.Setenv("RUNTIME", runtime)
			env.Setenv("ORRERY_DIR", cluster)
			env.Setenv("KUBECONFIG", filepath.Join(cluster, "kubeconfig"))
			env.Defer(func() {
				// Stop every cluster that the script created.
				settings, _ := filepath.Glob(filepath.Join(env.WorkDir, "*", "cluster.json"))
				for _, file := range settings {
					_ = exec.Command(filepath.Join(bin, "orrery"), "down", "--dir", filepath.Dir(file)).Run()
					for _, report := range dataRacesIn(filepath.Dir(file)) {
						t.Error(report)
					}
				}
			})
			return nil
		},
	})
}

// shell runs a script in the repository with the binaries on the path, and stops at the first failure.
func shell(t *testing.T, script string, env ...string) string {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), waitTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", script)
	cmd.Dir, cmd.Env = "..", append([]string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + t.TempDir(), lessFrequentGC}, env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return string(out)
}

// codeBlocks returns the fenced blocks of a language in a page of the manual.
func codeBlocks(t *testing.T, page, language string) (blocks []string) {
	text, err := os.ReadFile(filepath.Join("..", page))
	apitest.Check(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(text), -1) {
		blocks = append(blocks, match[1])
	}
	return blocks
}

// expect fails the test unless out matches every pattern. In a pattern, ^ and $ match at each line.
func expect(t *testing.T, out string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile("(?m)" + pattern).MatchString(out) {
			t.Errorf("no match for %q in:\n%s", pattern, out)
		}
	}
}

// startInTerminal runs a command until the test ends, and returns a function that reads what it has printed.
func startInTerminal(t *testing.T, command string, env ...string) (output func() string) {
	screen, err := os.Create(filepath.Join(t.TempDir(), "screen"))
	apitest.Check(t, err)
	cmd := exec.Command("sh", "-c", "exec "+strings.TrimSpace(command))
	cmd.Env, cmd.Stdout, cmd.Stderr = append([]string{"PATH=" + bin + ":" + os.Getenv("PATH")}, env...), screen, screen
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	apitest.Check(t, cmd.Start())
	t.Cleanup(func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)
		_ = cmd.Wait()
		_ = screen.Close()
	})
	return func() string {
		text, _ := os.ReadFile(screen.Name())
		return string(text)
	}
}
