package ui

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
)

// Open shows an address in the user's browser. Every user can read a program's arguments, so the browser is given a
// private file that leads on to the address. The caller removes that file when it ends.
func Open(address string) (file string, err error) {
	door, err := os.CreateTemp("", "orrery-ui-*.html")
	if err != nil {
		return "", err
	}
	defer door.Close()
	if _, err := fmt.Fprintf(door, `<!doctype html><meta http-equiv="refresh" content="0; url=%s">`, address); err != nil {
		return door.Name(), err
	}
	opener := exec.Command("xdg-open", door.Name())
	if runtime.GOOS == "darwin" {
		opener = exec.Command("open", door.Name())
	}
	return door.Name(), opener.Start()
}
