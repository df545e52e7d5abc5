package cluster

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/internal/story"
)

// LogOptions says which log to show.
type LogOptions struct {
	Dir       string
	Component string // as its subcommand is named, or "containerd" or "supervisor"
	Node      string // by default every node's, with its name before each line
	Follow    bool
}

// Logs copies a component's log to w.
func Logs(ctx context.Context, options LogOptions, w io.Writer) error {
	f, err := folder.Open(options.Dir)
	if err != nil {
		return err
	}
	nodes, err := nodesWithLog(f, options)
	if err != nil {
		return err
	}
	logs := make([]logReader, len(nodes))
	for i, node := range nodes {
		file, err := os.Open(f.Path(folder.Logs, logName(options.Component, node)+".log"))
		if err != nil {
			return fmt.Errorf("%s has no log: %w", logName(options.Component, node), err)
		}
		defer file.Close()
		if logs[i].lines = bufio.NewReader(file); len(nodes) > 1 {
			logs[i].prefix = node + "  "
		}
	}
	for {
		for i := range logs {
			if err := logs[i].copyTo(w); err != nil {
				return err
			}
		}
		if !options.Follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(100 * time.Millisecond):
		}
	}
}

func nodesWithLog(f *folder.Folder, options LogOptions) (nodes []string, err error) {
	if options.Component == folder.Supervisor || slices.Contains(onTheHost, options.Component) {
		return []string{""}, nil
	}
	if !slices.Contains(onEachNode, options.Component) {
		return nil, noSuchComponent(options.Component, folder.Supervisor)
	}
	for _, n := range f.Nodes {
		nodes = append(nodes, n.Name())
	}
	if options.Node == "" {
		return nodes, nil
	}
	if !slices.Contains(nodes, options.Node) {
		return nil, noSuchNode(options.Node, nodes)
	}
	return []string{options.Node}, nil
}

type logReader struct {
	lines           *bufio.Reader
	prefix, partial string
}

// copyTo copies the whole lines that have been written so far.
func (l *logReader) copyTo(w io.Writer) error {
	for {
		text, err := l.lines.ReadString('\n')
		if l.partial += text; err != nil {
			return nil //nolint:nilerr // the end, for now
		}
		line := l.prefix + story.Plain(strings.ReplaceAll(strings.TrimSuffix(l.partial, "\n"), "\t", "    "))
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
		l.partial = ""
	}
}
