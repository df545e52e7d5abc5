package e2e

import (
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// TestTutorials follows tutorials and tasks of kubernetes.io on the simulated runtime, with their own images and commands.
// The scripts share one cluster, and each has its own namespace.
func TestTutorials(t *testing.T) {
	t.Parallel()
	// At this speed an autoscaler reconciles every second, and waits 15 s before it scales down.
	dir := up(t, "sim", "--speed", "20")
	cluster := target{kubeconfig: filepath.Join(dir, "kubeconfig")}
	testscript.Run(t, testscript.Params{
		Dir: "testdata/tutorials", Cmds: commands,
		Setup: func(env *testscript.Env) error {
			setUpScript(env)
			kubeconfig, namespace, err := cluster.newNamespace(env.WorkDir)
			if err != nil {
				return err
			}
			env.Setenv("ORRERY_DIR", dir)
			env.Setenv("KUBECONFIG", kubeconfig)
			env.Setenv("NS", namespace)
			return nil
		},
	})
}
