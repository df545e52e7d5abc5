package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/orrery-k8s/orrery/cluster/internal/machine"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/story"
)

// A Status is a cluster's settings and processes.
type Status struct {
	Dir        string      `json:"dir"`
	Running    bool        `json:"running"`
	Server     string      `json:"server"`
	Runtime    string      `json:"runtime"`
	Speed      float64     `json:"speed"`
	Offline    bool        `json:"offline"`
	Supervisor int         `json:"supervisor,omitempty"` // its process ID
	Components []Component `json:"components"`
}

// A Component is one of a cluster's processes.
type Component struct {
	Name     string `json:"name"`
	Node     string `json:"node,omitempty"`
	PID      int    `json:"pid"` // 0 while it is not running
	Restarts int    `json:"restarts"`
}

// GetStatus returns the state of the cluster in dir, whether or not it is running.
func GetStatus(ctx context.Context, dir string) (Status, error) {
	f, err := folder.Open(dir)
	if err != nil {
		return Status{}, err
	}
	if f.Holder(folder.Supervisor) != 0 {
		return runningStatus(ctx, f)
	}
	if anythingRuns(f) {
		return Status{}, fmt.Errorf(
			`parts of the cluster in %s run without a supervisor: "orrery up" starts it anew, and "orrery down" stops them`,
			f.Dir,
		)
	}
	return settingsOf(f), nil
}

func runningStatus(ctx context.Context, f *folder.Folder) (Status, error) {
	if err := f.Load(); err != nil {
		return Status{}, err
	}
	return ask[Status](ctx, f, http.MethodGet, "/status", nil)
}

func settingsOf(f *folder.Folder) Status {
	return Status{Dir: f.Dir, Server: f.Server(), Runtime: f.Runtime, Speed: f.Speed, Offline: f.Offline, Components: []Component{}}
}

func (s *supervisor) status(*http.Request) (Status, error) {
	status := settingsOf(s.folder)
	status.Running, status.Supervisor = true, os.Getpid()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.children {
		if c.name != initName {
			status.Components = append(status.Components, Component{c.name, c.node, int(c.pid.Load()), int(c.restarts.Load())})
		}
	}
	slices.SortStableFunc(status.Components, func(a, b Component) int {
		return cmp.Or(cmp.Compare(len(a.Node), len(b.Node)), cmp.Compare(a.Node, b.Node))
	})
	return status, nil
}

// A Check is one finding of Doctor's.
type Check struct {
	Name  string `json:"name"`
	Found string `json:"found"`
	Cure  string `json:"cure,omitempty"` // empty if all is well
}

// Doctor checks what real containers need from the host, and then the cluster in dir, if there is one.
func Doctor(ctx context.Context, dir string) (host, cluster []Check) {
	for _, check := range machine.Inspect().Checks {
		host = append(host, Check(check))
	}
	status, err := GetStatus(ctx, dir)
	switch {
	case errors.Is(err, folder.ErrNoCluster):
		return host, []Check{{Name: "cluster", Found: "none yet"}}
	case err != nil:
		return host, []Check{{"cluster", "cannot be used", err.Error()}}
	case !status.Running:
		return host, []Check{{Name: "cluster", Found: "stopped, in " + status.Dir}}
	}
	cluster = []Check{{Name: "cluster", Found: "running on " + status.Runtime + ", in " + status.Dir}}
	for _, c := range status.Components {
		check := Check{Name: logName(c.Name, c.Node), Found: "running, after " + story.Count(c.Restarts, "restart")}
		if c.PID == 0 {
			check.Found, check.Cure = "not running", fmt.Sprintf(`see "orrery logs %s"`, c.Name)
		}
		cluster = append(cluster, check)
	}
	return host, cluster
}
