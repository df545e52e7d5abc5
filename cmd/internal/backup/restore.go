package backup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"

	"github.com/orrery-k8s/orrery/internal/datadir"
	"github.com/orrery-k8s/orrery/internal/folder"
	"github.com/orrery-k8s/orrery/store"
)

// era is what a restore rounds the revision up to. A client may remember revisions that came after the snapshot, and
// would take the new ones of the same numbers for old news. So the count goes on from where no client has been, and a
// watch from any earlier revision gets a 410, which makes it list again.
const era = 1_000_000_000

// Restored says what a restore has done.
type Restored struct {
	Dir        string   `json:"dir"`
	New        bool     `json:"new"`      // whether the folder had no cluster
	Revision   int64    `json:"revision"` // of the snapshot
	RaisedTo   int64    `json:"raisedTo"`
	Objects    int      `json:"objects"`
	AddedNodes []string `json:"addedNodes,omitempty"`
	EmptyDisks []string `json:"emptyDisks,omitempty"` // the PersistentVolumes whose files were not in the folder
	OldData    string   `json:"oldData,omitempty"`    // where what was replaced is kept
}

// Restore makes a snapshot the data of the stopped cluster in dir, or of a new one. The old data stays in place until
// the new has been opened and read. It changes the working directory, for the sake of etcd's socket.
func Restore(ctx context.Context, dir, path string) (Restored, error) {
	path, pathErr := filepath.Abs(path)
	f, findErr := folder.Find(dir)
	snapshot, err := datadir.Verify(path)
	if err := cmp.Or(pathErr, findErr, err); err != nil {
		return Restored{}, err
	}
	if err := datadir.CheckDisk(f.Dir); err != nil {
		return Restored{}, err
	}
	lock, err := claim(f)
	if err != nil {
		return Restored{}, err
	}
	defer lock.Close()
	r := &restore{folder: f, Restored: Restored{Dir: f.Dir, Revision: snapshot.Revision}}
	if err = f.Load(); errors.Is(err, folder.ErrNoCluster) {
		r.New, f.Settings = true, folder.Settings{Runtime: folder.Auto, Speed: 1, Nodes: []folder.Node{}}
	} else if err := cmp.Or(err, f.CheckHome()); err != nil {
		return Restored{}, err
	}
	if r.New {
		f.ControlPlanes = f.PlanesOnDisk()
	}
	if datadir.HasData(f.Path(r.dataDirs()[0])) {
		r.OldData = f.Path(r.dataDirs()[0], datadir.Replaced)
	}
	r.RaisedTo = (max(snapshot.Revision, f.RestoredAt)/era + 1) * era
	f.RestoredAt = r.RaisedTo
	wasEmpty := r.New && !f.HoldsData()
	if err = r.run(ctx, snapshot); err != nil && wasEmpty {
		err = errors.Join(err, f.Purge())
	}
	return r.Restored, err
}

// claim keeps "orrery up" out of a folder in which nothing runs.
func claim(f *folder.Folder) (io.Closer, error) {
	if f.Holder(folder.Supervisor) != 0 || len(f.Running()) > 0 {
		return nil, fmt.Errorf(`the cluster in %s is running: stop it with "orrery down", or choose an empty folder with --dir`, f.Dir)
	}
	if err := f.Prepare(); err != nil {
		return nil, err
	}
	return f.Lock(folder.Supervisor)
}

type restore struct {
	Restored
	folder *folder.Folder
}

// dataDirs returns where each of etcd's members has its files, within the folder.
func (r *restore) dataDirs() (dirs []string) {
	for _, p := range r.folder.Planes() {
		dirs = append(dirs, filepath.Join(folder.PlanesDir, p.DataDir()))
	}
	if dirs == nil {
		return []string{folder.EtcdDir}
	}
	return dirs
}

func (r *restore) run(ctx context.Context, snapshot datadir.Snapshot) error {
	trial := filepath.Join(r.dataDirs()[0], "restoring")
	if err := cmp.Or(os.RemoveAll(r.folder.Path(trial)), os.MkdirAll(r.folder.Path(trial), 0o700), os.Chdir(r.Dir)); err != nil {
		return err
	}
	defer os.RemoveAll(r.folder.Path(trial))
	if err := snapshot.Unpack(trial, datadir.Member{}, r.RaisedTo); err != nil {
		return err
	}
	etcd, err := store.Open(ctx, store.Options{Dir: trial})
	if err != nil {
		return err
	}
	if err = r.fit(ctx, etcd); err == nil && r.folder.ControlPlanes > 0 {
		defer etcd.Close()
		return r.share(ctx, etcd, trial)
	}
	etcd.Close()
	if err != nil {
		return err
	}
	return datadir.Replace(folder.EtcdDir, trial)
}

// share gives each of several members the same copy of a store. If it is cut short, the old members and the new refuse
// one another, and whichever are more make the cluster.
func (r *restore) share(ctx context.Context, etcd *store.Store, trial string) error {
	data, err := etcd.Snapshot(ctx)
	if err != nil {
		return err
	}
	defer data.Close()
	file, err := os.Create(filepath.Join(trial, "fitted"))
	if err != nil {
		return err
	}
	_, err = io.Copy(file, data)
	if err := cmp.Or(err, file.Close()); err != nil {
		return err
	}
	fitted, err := datadir.Verify(file.Name())
	dirs, unpacked := r.dataDirs(), func(i int) string { return filepath.Join(trial, strconv.Itoa(i)) }
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = cmp.Or(os.MkdirAll(dirs[i], 0o700), fitted.Unpack(unpacked(i), datadir.Member{Number: i + 1, Of: len(dirs)}, fitted.Revision))
	}
	for i := 0; i < len(dirs) && err == nil; i++ {
		err = datadir.Replace(dirs[i], unpacked(i))
	}
	return err
}
