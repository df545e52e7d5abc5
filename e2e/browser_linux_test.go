package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/orrery-k8s/orrery/internal/apitest"
)

// snapBrowser can read only what a snap can: files in the home directory that are not hidden.
const snapBrowser = `#!/bin/sh
case $1 in "$HOME"/[!.]*) ;; *) echo "cannot read $1" >"$HOME/shown"; exit 1 ;; esac
{ stat -c %a "$1"; curl -sS "$(sed 's/.*url=//; s/">//' "$1")"; } >"$HOME/loading"
mv "$HOME/loading" "$HOME/shown"
`

func TestUIOpensInASnapBrowser(t *testing.T) {
	t.Parallel()
	dir, home, programs := up(t, "sim", "--nodes", "0"), t.TempDir(), t.TempDir()
	apitest.Check(t, os.WriteFile(filepath.Join(programs, "xdg-open"), []byte(snapBrowser), 0o755))
	startInTerminal(t, "env PATH="+programs+`:"$PATH" orrery ui`, "ORRERY_DIR="+dir, "HOME="+home)
	var shown []byte
	apitest.Await(t, "the browser", func() bool {
		shown, _ = os.ReadFile(filepath.Join(home, "shown"))
		return shown != nil
	})
	if page := string(shown); !strings.HasPrefix(page, "600\n") || !strings.Contains(page, "main.js") {
		t.Errorf("the browser shows:\n%s", page)
	}
	if left, _ := filepath.Glob(filepath.Join(home, "orrery*")); left != nil {
		t.Errorf("the page is open, and there is still %s", left)
	}
}
